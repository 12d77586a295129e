"""Dynamic Epistemic Logic: formulas, Kripke models, action models and product update."""
