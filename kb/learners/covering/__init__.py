"""What the separate-and-conquer learners share: the covering loop, the searches and the final write-up."""
