"""Programs that act or learn inside a sandbox: the user's own, Claude Code and Codex."""
