"""Days and amounts as a Japanese office writes them. What is not here comes from Django."""

DATE_FORMAT = "Y/m/d"
DATETIME_FORMAT = SHORT_DATETIME_FORMAT = "Y/m/d H:i"
# The first is what a form shows.
DATE_INPUT_FORMATS = ["%Y/%m/%d", "%Y-%m-%d", "%Y年%m月%d日"]
# Django's Japanese has no grouping, which would turn ¥30,000 into ¥30000.
NUMBER_GROUPING = 3
