from django import template

from billing.demo.tour import has_sample_statement, tour

register = template.Library()
register.simple_tag(tour, name="demo_tour")
register.simple_tag(has_sample_statement)
