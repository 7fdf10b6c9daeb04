from django import template

from portal.left_out import left_out_of

register = template.Library()
register.simple_tag(left_out_of)
