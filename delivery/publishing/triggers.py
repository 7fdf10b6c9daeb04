"""Every change to what the screens show publishes itself, in the writer's own transaction.

These triggers sit on proxies, so that the portal need know nothing about delivery.
"""

import pgtrigger
from django.utils.translation import gettext_lazy as _

from delivery.models.publications import AD, Publication
from delivery.outbox.enqueue import enqueue_sql
from delivery.publishing.revisions import raise_sql
from portal.db.rules import RESTRICT_VIOLATION, Rule, changed
from portal.models import (
    Advertiser,
    Booking,
    Category,
    Consent,
    Contract,
    Creative,
    Fee,
    Placement,
    School,
)

_PLACEMENT_COLUMNS = (
    "contract_id",
    "creative_id",
    "status",
    "starts_on",
    "ends_on",
    "seconds",
    "display_order",
)


def _differs(*columns: str, old: str = "was", new: str = "changed") -> str:
    return " OR ".join(f"{old}.{column} IS DISTINCT FROM {new}.{column}" for column in columns)


def _publish_updates(
    *columns: str,
    placement: str,
    join: str = "",
    urgent: str = "false",
    name: str = "publish_updates",
) -> pgtrigger.Trigger:
    """Publish when one of the columns changes. The SQL sees a row as `was` and `changed`."""
    changes = f"""
        SELECT {placement}, {urgent}, 0 FROM old_rows was JOIN new_rows changed USING (id) {join}
        WHERE {_differs(*columns)}
    """  # noqa: S608
    return pgtrigger.Trigger(
        name=name,
        level=pgtrigger.Statement,
        when=pgtrigger.After,
        operation=pgtrigger.Update,
        referencing=pgtrigger.Referencing(old="old_rows", new="new_rows"),
        func=f"{raise_sql(changes)}; RETURN NULL;",
    )


def _publish_inserts(*, placement: str, join: str = "", urgent: str = "false") -> pgtrigger.Trigger:
    changes = f"SELECT {placement}, {urgent}, 0 FROM new_rows{join}"  # noqa: S608
    return pgtrigger.Trigger(
        name="publish_inserts",
        level=pgtrigger.Statement,
        when=pgtrigger.After,
        operation=pgtrigger.Insert,
        referencing=pgtrigger.Referencing(new="new_rows"),
        func=f"{raise_sql(changes)}; RETURN NULL;",
    )


def _keep_version(*columns: str) -> pgtrigger.Trigger:
    """The clock keeps a stale save() or a restored backup from rewinding the version.

    Writing a higher version asks for a new one, at least that high. That serves changes that are
    kept in other tables, and getting past the receiver's.
    """
    return pgtrigger.Trigger(
        name="keep_version",
        when=pgtrigger.Before,
        operation=pgtrigger.Insert | pgtrigger.Update,
        func=f"""
            IF TG_OP = 'INSERT' OR NEW.version > OLD.version
                OR {_differs(*columns, old="OLD", new="NEW")}
            THEN
                NEW.version := GREATEST(
                    OLD.version + 1, CASE WHEN TG_OP = 'UPDATE' THEN NEW.version END,
                    (extract(epoch FROM clock_timestamp()) * 1000000)::bigint
                );
            ELSE
                NEW.version := OLD.version;
            END IF;
            RETURN NEW;
        """,
    )


def _keep_once_on_air(*, placement: str) -> Rule:
    return Rule(
        name="kept_once_on_air",
        message=_(
            "Placement %(subject)s has been on air, so it and its bookings are kept. "
            "Cancel or end it instead."
        ),
        offender=f"""
            SELECT code FROM portal_placement placement
            JOIN delivery_publication ON placement_id = placement.id
            WHERE placement.id = OLD.{placement}
        """,  # noqa: S608
        sqlstate=RESTRICT_VIOLATION,
        when=pgtrigger.Before,
        operation=pgtrigger.Delete,
    )


class PublishedPlacement(Placement):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = (
            _publish_inserts(placement="id"),
            _publish_updates(
                *_PLACEMENT_COLUMNS,
                placement="id",
                urgent="""
                    changed.starts_on > was.starts_on
                    OR COALESCE(changed.ends_on < COALESCE(was.ends_on, 'infinity'), false)
                """,
            ),
            _keep_once_on_air(placement="id"),
        )


class PublishedBooking(Booking):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = (
            _publish_inserts(placement="placement_id"),
            _publish_updates(
                "signage_id",
                "withdrawn_on",
                placement="changed.placement_id",
                urgent="changed.withdrawn_on IS NOT NULL",
            ),
            _keep_once_on_air(placement="placement_id"),
        )


class PublishedCreative(Creative):
    class Meta:
        proxy = True
        default_permissions = ()
        # All else about a creative is frozen before it can be on air.
        triggers = (
            _publish_updates(
                "status",
                placement="placement.id",
                join="JOIN portal_placement placement ON placement.creative_id = changed.id",
            ),
            # The receiver may still show it for a placement whose swap has not arrived.
            _publish_updates(
                "status",
                name="publish_revocations",
                placement="held.placement_id",
                join="""
                    JOIN delivery_confirmation held
                    ON held.creative_id = changed.id AND changed.status = 'revoked'
                """,
                urgent="true",
            ),
        )


class PublishedSchool(School):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = (
            _publish_updates(
                "asks_first",
                placement="booking.placement_id",
                join="""
                    JOIN portal_booking booking
                    ON booking.school_id = changed.id AND booking.withdrawn_on IS NULL
                """,
                urgent="changed.asks_first",
            ),
        )


class PublishedConsent(Consent):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = (
            # The receiver may still show the creative for a placement whose swap has not arrived.
            _publish_inserts(
                placement="placement.id",
                join="""
                    JOIN portal_booking booking USING (school_id)
                    JOIN portal_placement placement ON placement.id = booking.placement_id
                    LEFT JOIN delivery_confirmation held ON held.placement_id = placement.id
                    WHERE booking.withdrawn_on IS NULL
                    AND new_rows.creative_id IN (placement.creative_id, held.creative_id)
                """,
                urgent="NOT new_rows.agreed",
            ),
        )


class PublishedContract(Contract):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = (
            _keep_version(
                "advertiser_id", "status", "starts_on", "ends_on", "total_yen", "priced_through"
            ),
            _publish_updates(
                "version",
                placement="placement.id",
                join="JOIN portal_placement placement ON placement.contract_id = changed.id",
            ),
        )


class PublishedFee(Fee):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = (
            pgtrigger.Trigger(
                name="raise_contract_version",
                when=pgtrigger.After,
                operation=pgtrigger.Insert | pgtrigger.Update | pgtrigger.Delete,
                func=f"""
                    UPDATE portal_contract SET version = version + 1
                    WHERE id IN (OLD.contract_id, NEW.contract_id) AND (
                        {_differs("contract_id", "starts_on", "monthly_yen", old="OLD", new="NEW")}
                    );
                    RETURN NULL;
                """,  # noqa: S608
            ),
        )


class PublishedAdvertiser(Advertiser):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = (
            _keep_version("name", "category_id", "status"),
            _publish_updates(
                "version",
                placement="placement.id",
                join="""
                    JOIN portal_contract contract ON contract.advertiser_id = changed.id
                    JOIN portal_placement placement ON placement.contract_id = contract.id
                """,
                urgent="changed.status = 'paused' AND was.status <> 'paused'",
            ),
        )


class PublishedCategory(Category):
    class Meta:
        proxy = True
        default_permissions = ()
        triggers = (
            pgtrigger.Trigger(
                name="raise_advertiser_versions",
                when=pgtrigger.After,
                operation=pgtrigger.Update,
                condition=changed("name"),
                func="""
                    UPDATE portal_advertiser SET version = version + 1 WHERE category_id = NEW.id;
                    RETURN NULL;
                """,
            ),
        )


# Whatever raised a revision, this is what puts it in the outbox.
pgtrigger.register(
    pgtrigger.Trigger(
        name="enqueue_revision",
        when=pgtrigger.After,
        operation=pgtrigger.Insert | pgtrigger.Update,
        func=enqueue_sql(
            kind=AD, key="NEW.placement_id", revision="NEW.revision", urgent="NEW.urgent"
        ),
    )
)(Publication)
