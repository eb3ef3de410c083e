"""gitlab_job.py FILE JOB [NAME=value ...]: runs a job's scripts as a runner would, and checks its JUnit file."""

import os
import string
import subprocess
import sys

import yaml


def main(file: str, name: str, settings: list[str]) -> None:
    with open(file, encoding="utf-8") as text:
        jobs = yaml.safe_load(text)
    parent = jobs.get(jobs[name].get("extends"), {"variables": {}})
    job = parent | jobs[name]
    given = dict(setting.split("=", 1) for setting in settings) | {"CI_PROJECT_DIR": os.getcwd()}
    defined = parent["variables"] | jobs[name]["variables"]
    variables = {key: string.Template(value).substitute(given) for key, value in defined.items()} | given
    subprocess.run(["bash", "-ec", "\n".join(job["before_script"] + job["script"])], env=os.environ | variables, check=True)
    os.stat(string.Template(job["artifacts"]["reports"]["junit"]).substitute(variables))


main(sys.argv[1], sys.argv[2], sys.argv[3:])
