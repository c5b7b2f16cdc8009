"""The records of diagnosis. Nothing that plays or reflects reads them."""
