"""The advertiser's monthly report of what was really played."""
