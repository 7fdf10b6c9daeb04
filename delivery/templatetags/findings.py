from django import template

from delivery.reconciliation.base import describe, kind_of

register = template.Library()
register.filter(describe)
register.filter(kind_of)
