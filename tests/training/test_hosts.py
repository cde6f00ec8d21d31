"""Two processes on loopback, against one."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest

from mixcct_jax import InputError, active_learning, train
from mixcct_jax.training.checkpoints import Checkpoints
from mixcct_jax.training.lock import working_in
from mixcct_jax.training.workdir import Workdir
from mixcct_jax.validation import validate
from tests import tiny

pytestmark = pytest.mark.skipif(jax.__version_info__ < (0, 10), reason="Hosts need JAX 0.10")

# Dropout masks differ by device. A low rate keeps Adam from enlarging the rounding of sums.
ALIKE = {"model.dropout": 0.0, "train.learning_rate": 1e-3, "train.round_steps": 30}
DIES_AFTER_SAVING = """
import os, sys
from mixcct_jax.cli.main import main
from mixcct_jax.training.checkpoints import Checkpoints
save = Checkpoints.save
def save_and_die(self, step, state, pseudo):
    save(self, step, state, pseudo)
    if pseudo:
        os._exit(9)
Checkpoints.save = save_and_die
main(sys.argv[1:])
"""
STOPPED_ON_HOST_1 = """
import os, sys
from mixcct_jax.cli.main import program
from mixcct_jax.model import hosts
from mixcct_jax.training.rounds import Trainer
report = Trainer._report
def report_and_signal(self, round_, step):
    report(self, round_, step)
    if hosts.index() == 1 and (round_.number, step.step) == (1, 3):
        os.kill(os.getpid(), 15)
Trainer._report = report_and_signal
program()
"""
STOPPED_BEFORE_THE_STEPS = """
import signal
from mixcct_jax.cli.main import program
from mixcct_jax.model import hosts
from mixcct_jax.training import run
gold_of_run, hosts._EXIT_SECONDS = run.gold_of_run, 2
def signal_and_read(*arguments):
    if hosts.index() == {index}:
        signal.raise_signal(15)
    return gold_of_run(*arguments)
run.gold_of_run = signal_and_read
program()
"""
HOST_1_COMPILES_LONGER = """
import time
from jax.stages import Lowered
from mixcct_jax.cli.main import program
from mixcct_jax.model import hosts
compile_ = Lowered.compile
def compile_slowly_once(self):
    Lowered.compile = compile_
    time.sleep(35 * hosts.index())
    return compile_(self)
Lowered.compile = compile_slowly_once
program()
"""
WATCHED = """
import pickle, socket, sys
from mixcct_jax.cli.main import program
from mixcct_jax.model import hosts
join, loads = hosts.join, pickle.loads
def join_and_knock(config):
    import jax._src.distributed
    join(config)
    port = int(jax._src.distributed.global_state.coordinator_address.rpartition(":")[2])
    for address in ("127.0.0.1", "127.0.0.2"):
        try:
            socket.create_connection((address, port), 5).close()
            print("Listening on", address, file=sys.stderr)
        except OSError:
            pass
def loads_and_tell(*arguments, **named):
    print("Unpickled by", sys._getframe(1).f_globals["__name__"], file=sys.stderr)
    return loads(*arguments, **named)
hosts.join, pickle.loads = join_and_knock, loads_and_tell
program()
"""
SENDS = """
import sys
import numpy as np
from mixcct_jax import HostsConfig, InputError
from mixcct_jax.model import hosts
from mixcct_jax.text.sentence import Entity, Sentence
own = int(sys.argv[-1])
hosts.join(HostsConfig(coordinator=sys.argv[-5], count=2, index=own))
first, second = hosts.everyones({"rows": np.ones((5000 * own, 2), "f4"), "limit": float("inf")})
assert (first["rows"].shape, second["rows"].sum(), second["limit"]) == ((0, 2), 1e4, float("inf"))
soft = ({"O": 1.0}, {"B-LOC": 0.7, "O": 0.3})
sent = [Sentence("in Köln", ((0, 2), (3, 7)), (Entity(3, 7, "LOC"),), soft_labels=soft)]
assert hosts.sentences_on_leader(lambda: sent) == sent
def fail():
    raise InputError("caf\\udce9.txt is missing")
for action in (fail, object):
    try:
        hosts.on_leader(action)
    except (InputError, TypeError) as error:
        print(ascii(str(error)))
"""


@pytest.fixture
def on_two_hosts(python):
    """Runs `mixcct train` twice at once. `own` gives the flags that differ."""

    def run(config, own, program=("-m", "mixcct_jax"), slurm=False, devices=1):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]

        def host(index):
            address = f"127.0.0.1:{port}"
            env, joining = {}, [address, "--hosts.count", 2, "--hosts.index", index]
            if slurm:
                job = {"JOB_ID": 1, "STEP_NODELIST": "127.0.0.1", "NTASKS": 2, "LOCALID": 0}
                env |= {f"SLURM_{k}": str(v) for k, v in (job | {"PROCID": index}).items()}
                env["JAX_COORDINATOR_PORT"], joining = str(port), ["auto"]
            arguments = ["train", *tiny.flags(config), *own(index), "--hosts.coordinator", *joining]
            return python(*program, *arguments, devices=devices, env=env, timeout=600)

        with ThreadPoolExecutor() as threads:
            return list(threads.map(host, range(2)))

    return run


@pytest.mark.parametrize("killed", [True, False])
def test_two_hosts_that_are_stopped_and_resume_train_as_one_does(
    toy, on_two_hosts, tmp_path, killed
):
    config, one, two = toy.override(ALIKE), tmp_path / "one", tmp_path / "two"

    def own(_):
        return ["--workdir", two, "--train.checkpoint-seconds", 0 if killed else 600]

    stopped = on_two_hosts(
        config, own, ("-c", DIES_AFTER_SAVING if killed else STOPPED_ON_HOST_1), devices=2
    )
    statuses = [host.returncode for host in stopped]
    assert (9 in statuses) if killed else (statuses == [143, 143]), stopped[0].stderr
    leader, follower = on_two_hosts(config, own, slurm=True, devices=2)
    assert leader.returncode == follower.returncode == 0, leader.stderr + follower.stderr
    assert "4 x cpu on 2 hosts" in leader.stderr and "test F1" in leader.stdout
    assert "step" not in follower.stderr and "F1" not in follower.stdout

    expected, found = train(config, one), json.loads((two / "result.json").read_text())
    [resumed] = found["resumed_at"]
    assert 25 < resumed < 55 and found["devices"] == 4
    assert found["test"] == expected["test"]
    for a, b in zip(Workdir(two).metrics(), Workdir(one).metrics(), strict=True):
        assert (a["step"], a["loss"]) == (b["step"], pytest.approx(b["loss"], rel=1e-3))
    last = [Checkpoints(folder / "checkpoints").restore().params for folder in (two, one)]
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-3), *last)


@pytest.mark.parametrize("slurm", [False, True])
def test_hosts_unpickle_nothing_and_listen_only_where_they_were_told(
    toy, on_two_hosts, tmp_path, slurm
):
    short = {"train.pretrain_steps": 2, "train.rounds": 1, "train.round_steps": 2}
    mixing = {"seqmix.variant": "sub-sequence", "seqmix.density": 0.2, "seqmix.filter": "none"}
    config = toy.override(short | ({"method": "supervised"} if slurm else mixing))
    for host in on_two_hosts(config, lambda _: ["--workdir", tmp_path], ("-c", WATCHED), slurm):
        assert host.returncode == 0, host.stderr
        assert "Listening on 127.0.0.1" in host.stderr and "127.0.0.2" not in host.stderr
        assert "Unpickled by mixcct_jax" not in host.stderr
    assert slurm or Workdir(tmp_path).synthetic()


def test_data_and_errors_arrive_and_an_object_stops_both_hosts(toy, on_two_hosts):
    for host in on_two_hosts(toy, lambda _: [], ("-c", SENDS)):
        assert host.returncode == 0, host.stderr
        *_, missing, unsendable = host.stdout.splitlines()
        assert "udce9.txt is missing" in missing and "serialize 'object'" in unsendable


def test_a_port_that_is_taken_is_named(toy, python, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        config = toy.override({"hosts.coordinator": address, "hosts.count": 2, "hosts.index": 0})
        flags = [*tiny.flags(config), "--workdir", tmp_path]
        done = python("-m", "mixcct_jax", "train", *flags, timeout=600)
    assert done.returncode == 2 and f"cannot listen on {address}" in done.stderr, done.stderr


def test_a_host_that_compiles_longer_is_waited_for(toy, on_two_hosts, tmp_path):
    config = toy.override({"method": "supervised", "train.pretrain_steps": 2, "train.shapes": 1})
    program = ("-c", HOST_1_COMPILES_LONGER)
    for host in on_two_hosts(config, lambda _: ["--workdir", tmp_path], program, devices=2):
        assert host.returncode == 0, host.stderr


@pytest.mark.parametrize("index", [0, 1])
def test_a_signal_to_one_host_outside_the_steps_ends_all(toy, on_two_hosts, tmp_path, index):
    program = ("-c", STOPPED_BEFORE_THE_STEPS.format(index=index))
    ended = on_two_hosts(toy, lambda _: ["--workdir", tmp_path], program)
    assert all(host.returncode for host in ended)
    assert "To resume:" in ended[index].stderr
    with working_in(Workdir(tmp_path)):
        assert not Workdir(tmp_path).has_progress()


@pytest.mark.parametrize(
    ("own", "said"),
    [
        (lambda folder, index: ["--workdir", folder, "--seed", index], "hosts differ in --seed"),
        (lambda folder, index: ["--workdir", folder / str(index)], "Host 1 does not see"),
        (
            lambda folder, _: ["--workdir", folder / "run", "--data.encoding", "utf-32"],
            "train.conll",
        ),
    ],
)
def test_a_mistake_stops_every_host_with_its_cause(toy, on_two_hosts, tmp_path, own, said):
    for host in on_two_hosts(toy, lambda index: own(tmp_path, index)):
        assert host.returncode == 2 and said in host.stderr, host.stderr


def test_a_fault_that_only_the_leader_meets_stops_the_others(toy, on_two_hosts, tmp_path):
    (tmp_path / "blank.txt").write_text("\n...\n")
    config = toy.override({"data.unlabeled": (str(tmp_path / "blank.txt"),)})
    for host in on_two_hosts(config, lambda _: ["--workdir", tmp_path / "run"]):
        assert host.returncode == 2 and "no usable sentence" in host.stderr, host.stderr


@pytest.mark.parametrize(
    ("hosts", "said"),
    [
        ({"coordinator": "node1"}, "auto or ADDRESS:PORT"),
        ({"count": 2, "index": 0}, "together"),
        ({"coordinator": "node1:1234", "count": 2}, "together"),
        ({"coordinator": "node1:1234", "count": 2, "index": 2}, "below 2"),
    ],
)
def test_incomplete_host_settings_are_refused(toy, hosts, said):
    with pytest.raises(InputError, match=said):
        validate(toy.override({f"hosts.{name}": value for name, value in hosts.items()}))


def test_the_labelling_loop_refuses_several_hosts(toy, tmp_path):
    with pytest.raises(InputError, match="one host"):
        active_learning(toy.override({"hosts.coordinator": "auto"}), tmp_path)
