"""The papers' claims, and our recipes', as questions to the published datasets."""
