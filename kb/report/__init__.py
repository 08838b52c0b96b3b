"""One offline HTML page about a rule file, to hand to a reviewer."""
