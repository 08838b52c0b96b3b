"""`kb edit`: a page in the browser with the text of a rule file, and beside it what the rules do."""
