"""How the guest runs in a user's image, on Docker and in a pod alike."""

GUEST_FOLDERS = {"/usr": "/.plasticity", "/opt": "/.plasticity-guest"}
"""Of the usual sandbox's image, and where a task finds each. At the top, since a parent could be renamed."""
CAPABILITIES = (
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL NET_BIND_SERVICE SETFCAP SETGID SETUID SYS_CHROOT"
)
"""What installing packages takes. Without SYS_PTRACE, root cannot reach into the guest."""


def guest_command(loader: str, mode: str) -> list[str]:
    """The guest brings its own loader and libraries, so it needs nothing of the image."""
    usr, opt = GUEST_FOLDERS["/usr"], GUEST_FOLDERS["/opt"]
    program = f"import sys; sys.path.append({opt!r}); from guest.main import main; main()"
    python = [f"{usr}/bin/python3", "-ISB", "-Xutf8", "-c", program, mode]
    return [f"{usr}/lib/{loader}", "--library-path", f"{usr}/lib", *python]
