"""Why a record gets its decision, why not another, and what would change it."""
