"""The one grower behind id3, c45, cart and c45rules, with its pruning and writing."""
