"""Runs of the job jar, submitted as `flink run` does."""

import os
import subprocess
from pathlib import Path

from harness import ROOT, Background

FLOWJIT = Path(os.environ["FLOWJIT"])
JARS = FLOWJIT.parents[1] / "flink"
PATIENCE = 120
SETTINGS = """parallelism.default: 2
rest.bind-address: 127.0.0.1
rest.bind-port: "0"
jobmanager.bind-host: 127.0.0.1
taskmanager.bind-host: 127.0.0.1
"""


class Run(Background):
    """In the background. `checkpoint` is one to start from."""

    patience = PATIENCE

    def __init__(self, folder, query, arguments, settings="", checkpoint=None):
        self.folder = folder
        (folder / "query.flow").write_text(query)
        (folder / "config.yaml").write_text(
            f"{SETTINGS}{settings}execution.checkpointing.dir: {folder.as_uri()}/checkpoints\n"
        )
        # Flink's jars bring no logger, and the broker's do.
        loggers = sorted(ROOT.glob("build/kafka/*/slf4j-simple-*.jar"))[:1]
        jars = ":".join([(JARS / "flink.classpath").read_text(), *map(str, loggers)])
        java = ["java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", jars]
        java += [f"--add-opens=java.base/{name}=ALL-UNNAMED" for name in ["java.lang", "java.util"]]
        java += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", f"-Djava.io.tmpdir={folder}"]
        run = ["org.apache.flink.client.cli.CliFrontend", "run", "--target", "local"]
        run += ["--fromSavepoint", checkpoint] if checkpoint else []
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*java, *run, JARS / "flowjit-flink-job.jar", folder / "query.flow", *arguments],
                env=os.environ | {"FLINK_CONF_DIR": str(folder)},
                stdout=log,
                stderr=log,
            )

    def said(self):
        return (self.folder / "log").read_text()

    def succeeds(self):
        assert self.process.wait(PATIENCE) == 0, self.said()
        return self

    def fails(self, *messages):
        assert self.process.wait(PATIENCE) != 0, self.said()
        for message in messages:
            assert message in self.said()
        return self

    def last_checkpoint(self):
        whole = [file.parent for file in self.folder.glob("checkpoints/*/chk-*/_metadata")]
        return max(whole, key=lambda folder: int(folder.name.removeprefix("chk-")))
