"""The state of a stand-in Stripe account: its objects, and the events that they give rise to."""

import copy
import itertools
import secrets
import time
from threading import RLock

FEE_PER_MILLE = 36
DISPUTE_FEE = 1500


class RefusedError(Exception):
    def __init__(self, message, *, status=400, kind="invalid_request_error", code=None):
        super().__init__(message)
        self.status = status
        self.body = {"error": {"type": kind, "message": message, "code": code}}


class Account:
    """Methods that stand for something done at Stripe return the event that it causes."""

    def __init__(self):
        self.lock = RLock()
        self.sessions, self.charges, self.refunds, self.disputes = {}, {}, {}, {}
        self.balance_transactions, self.events, self.payouts = {}, {}, {}
        self.session_parameters = {}
        self.undelivered = []
        self.lacks_funds = False
        self.clock = time.time
        self._serial = itertools.count(1)

    def open_session(self, parameters, *, origin):
        if "payment_method_types" in parameters:
            raise RefusedError("Received unknown parameter: payment_method_types")
        if parameters.get("managed_payments", {}).get("enabled", "").lower() != "false":
            raise RefusedError("Managed Payments needs a tax code on each product.")
        item = parameters["line_items"]["0"]
        yen = int(item["price_data"]["unit_amount"]) * int(item["quantity"])
        if not 50 <= yen <= 99_999_999:
            raise RefusedError("The amount is out of range.", code="amount_too_small")
        expires_at = int(parameters.get("expires_at", self.clock() + 86400))
        if not 1800 <= expires_at - self.clock() <= 86400:
            raise RefusedError("expires_at must be from 30 minutes to 24 hours away.")
        session = self._new(
            self.sessions,
            "cs_test",
            object="checkout.session",
            mode=parameters["mode"],
            status="open",
            payment_status="unpaid",
            amount_total=yen,
            currency=item["price_data"]["currency"],
            payment_intent=None,
            client_reference_id=parameters.get("client_reference_id"),
            metadata=parameters.get("metadata", {}),
            success_url=parameters["success_url"],
            cancel_url=parameters.get("cancel_url"),
            expires_at=expires_at,
        )
        session["url"] = f"{origin}/pay/{session['id']}"
        self.session_parameters[session["id"]] = parameters
        return session

    def pay(self, session_id, *, later=False):
        """With `later`, the session completes unpaid, until `clear` or `bounce`."""
        session = self._leave_open(session_id, status="complete")
        session["payment_intent"] = self._id("pi")
        if not later:
            self._charge(session)
        return self.emit("checkout.session.completed", session)

    def clear(self, session_id):
        self._charge(self.sessions[session_id])
        return self.emit("checkout.session.async_payment_succeeded", self.sessions[session_id])

    def bounce(self, session_id):
        return self.emit("checkout.session.async_payment_failed", self.sessions[session_id])

    def expire(self, session_id):
        return self.emit("checkout.session.expired", self._leave_open(session_id, status="expired"))

    def refund(self, payment_intent, yen, *, metadata=None, status="succeeded"):
        charge = self.charge_of(payment_intent)
        if yen > charge["amount"] - charge["amount_refunded"]:
            raise RefusedError("Refund amount is greater than unrefunded amount on charge.")
        if charge["disputed"]:
            raise RefusedError("This charge has been charged back.", code="charge_disputed")
        charge["amount_refunded"] += yen
        refund = self._against(
            self.refunds, "re", charge, object="refund", amount=yen, status=status
        )
        refund["metadata"] = metadata or {}
        if self.lacks_funds:
            refund |= {"status": "pending", "pending_reason": "insufficient_funds"}
            return self.emit("refund.created", refund)
        refund["balance_transaction"] = self._move(refund, -yen, category="refund")["id"]
        created = self.emit("refund.created", refund)
        self.emit("charge.refunded", charge)
        return created

    def top_up(self, refund_id):
        refund = self.refunds[refund_id]
        refund |= {"status": "succeeded", "pending_reason": None}
        self._move(refund, -refund["amount"], category="refund")
        return self.emit("refund.updated", refund)

    def pay_out(self, yen, *, arrives):
        payout = self._new(self.payouts, "po", object="payout", amount=yen, arrival_date=arrives)
        self._move(payout, -yen, category="payout")

    def charge_tax(self, yen):
        self._move({"id": None}, -yen, category="tax")

    def fail_refund(self, refund_id):
        refund = self.refunds[refund_id]
        self.charges[refund["charge"]]["amount_refunded"] -= refund["amount"]
        back = self._move(refund, refund["amount"], category="refund_failure")
        refund |= {"status": "failed", "failure_balance_transaction": back["id"]}
        return self.emit("refund.failed", refund)

    def dispute(self, payment_intent):
        charge = self.charge_of(payment_intent)
        charge["disputed"] = True
        dispute = self._against(
            self.disputes,
            "du",
            charge,
            object="dispute",
            amount=charge["amount"],
            status="needs_response",
            evidence_details={"due_by": int(self.clock()) + 7 * 86400},
        )
        taken = self._move(dispute, -charge["amount"], category="dispute", fee=DISPUTE_FEE)
        dispute["balance_transactions"] = [taken]
        return self.emit("charge.dispute.created", dispute)

    def close_dispute(self, dispute_id, status):
        dispute = self.disputes[dispute_id]
        dispute["status"] = status
        if status == "won":
            self.charges[dispute["charge"]]["disputed"] = False
            back = self._move(dispute, dispute["amount"], category="dispute_reversal")
            dispute["balance_transactions"].append(back)
        return self.emit("charge.dispute.closed", dispute)

    def emit(self, kind, subject):
        data = {"object": copy.deepcopy(subject)}
        event = self._new(self.events, "evt", object="event", type=kind, data=data)
        self.undelivered.append(event)
        return event

    def charge_of(self, payment_intent):
        for charge in self.charges.values():
            if charge["payment_intent"] == payment_intent:
                return charge
        raise missing(payment_intent, status=400)

    def _leave_open(self, session_id, *, status):
        session = self.sessions[session_id]
        if session["status"] != "open":
            raise RefusedError(f"This Checkout Session has a status of {session['status']}.")
        session |= {"status": status, "url": None}
        return session

    def _charge(self, session):
        session["payment_status"] = "paid"
        given = self.session_parameters[session["id"]].get("payment_intent_data", {})
        charge = self._new(
            self.charges,
            "ch",
            object="charge",
            amount=session["amount_total"],
            amount_refunded=0,
            currency="jpy",
            disputed=False,
            status="succeeded",
            payment_intent=session["payment_intent"],
            metadata=given.get("metadata", {}),
        )
        fee = charge["amount"] * FEE_PER_MILLE // 1000
        moved = self._move(charge, charge["amount"], category="charge", fee=fee)
        charge["balance_transaction"] = moved["id"]

    def _against(self, table, prefix, charge, **fields):
        links = {"charge": charge["id"], "payment_intent": charge["payment_intent"]}
        return self._new(table, prefix, currency="jpy", **links, **fields)

    def _move(self, source, yen, *, category, fee=0):
        return self._new(
            self.balance_transactions,
            "txn",
            object="balance_transaction",
            amount=yen,
            fee=fee,
            net=yen - fee,
            currency="jpy",
            source=source["id"],
            reporting_category=category,
        )

    def _new(self, table, prefix, **fields):
        made = {"id": self._id(prefix), "created": int(self.clock()), "livemode": False, **fields}
        table[made["id"]] = made
        return made

    def _id(self, prefix):
        return f"{prefix}_{next(self._serial):04}{secrets.token_hex(6)}"


def missing(stripe_id, *, status=404):
    return RefusedError(f"No such object: '{stripe_id}'", status=status, code="resource_missing")
