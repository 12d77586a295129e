"""`doxa synth` and `doxa train`: labelled stories, and the PBMs that learn from them."""
