"""One reader for each family of formats. Each yields drafts, which `checks` turns into examples."""
