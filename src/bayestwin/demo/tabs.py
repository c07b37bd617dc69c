"""The page's tabs, in order."""

from bayestwin.demo import bounds, number_game, regression

TABS = {tab.name: tab for tab in (number_game.TAB, regression.TAB, bounds.TAB)}
