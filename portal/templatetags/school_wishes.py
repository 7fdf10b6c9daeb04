from django import template

from portal.admin.display import name_some
from portal.left_out import left_out_of

register = template.Library()
register.simple_tag(left_out_of)
register.filter(name_some)
