"""Numbers that describe an author or a spreading cascade. NaN stands for a missing one."""
