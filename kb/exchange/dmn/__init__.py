"""Decision tables, as DMN and spreadsheets hold them."""
