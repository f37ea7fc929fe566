"""What the checks of Java jobs share, on the local runner and on the mini-cluster."""

import re
import subprocess
from pathlib import Path

EXAMPLES = "org.apache.hadoop.examples."
IO = "org.apache.hadoop.io."
NATIVE_MAPS = "Maps on overhand's shuffle"
NATIVE_REDUCERS = "Reducers on overhand's shuffle"


def define(settings):
    return [word for name, value in settings.items() for word in ("-D", f"{name}={value}")]


def build_jobs(classpath):
    """Compiles this folder's Java into jobs.jar."""
    sources = Path(__file__).parent.glob("*.java")
    javac = ["javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-encoding", "UTF-8"]
    subprocess.run([*javac, "-cp", classpath, "-d", "classes", *sources], check=True)
    subprocess.run(["jar", "cf", "jobs.jar", "-C", "classes", "."], check=True)


def java_options(overhand, *args):
    """The words that `overhand java-options` prints. They ship the file `stripped`."""
    command = [overhand, "java-options", "-Doverhand.yarn.binary=stripped", *args]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def counters(log):
    """The counters of each job in a log."""
    jobs = re.findall(r"Job: Counters: \d+\n((?:\t.*\n)*)", log)
    lines = (re.findall(r"^\t\t(.+)=(-?\d+)$", job, re.MULTILINE) for job in jobs)
    return [{name: int(value) for name, value in job} for job in lines]


def shuffles(found):
    """The counters that say whose shuffle the tasks used."""
    return {name: value for name, value in found.items() if "'s shuffle" in name}


def parts(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("part-*")}
