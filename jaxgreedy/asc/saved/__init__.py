"""How a study is stored, resumed, and migrated from older files."""
