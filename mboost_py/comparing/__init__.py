"""The public function that compares models, and predictions from other packages, on the same rows."""
