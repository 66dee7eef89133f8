"""Builds and serves the examples as their READMEs say."""

from .projects import EXAMPLES, generate


def example(folder, name, spec="api.yaml", *flags):
    custom = EXAMPLES / name / "custom.py"
    text = custom.read_text("utf-8") if custom.exists() else None
    project = generate(folder, EXAMPLES / name / spec, "--hosting", *flags, custom=text, name=name)
    project.settings_file = EXAMPLES / name / "settings.env"
    return project


def serving(project, api, port=0, **overrides):
    """Overrides win over the example's settings; they point it at loopback."""
    command = [*project.command, "--env-file", project.settings_file, "--http", "--port", str(port)]
    return project.http(api, command=command, **overrides)
