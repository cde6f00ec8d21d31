"""`adapt`: from raw text to an encoder's folder."""

from collections.abc import Iterator
from pathlib import Path

from mixcct_jax.adaptation.folder import ENCODER_FILES, Folder
from mixcct_jax.adaptation.loop import Passes
from mixcct_jax.adaptation.model import MaskedModel, masked_model_tensors, read_masked_model
from mixcct_jax.batches.pieces import Splitter
from mixcct_jax.config import Config
from mixcct_jax.errors import InputError
from mixcct_jax.messages import log
from mixcct_jax.model import devices
from mixcct_jax.model.folder import model_digest
from mixcct_jax.model.pretrained import Pretrained
from mixcct_jax.model.size import read_size
from mixcct_jax.model.tokenizer import read_splitter
from mixcct_jax.reading import Reading
from mixcct_jax.text.files import digest
from mixcct_jax.text.language import as_sentences
from mixcct_jax.text.pool import build_pool, older_pool
from mixcct_jax.text.raw import RawText, TextFiles
from mixcct_jax.text.read import read_labelled
from mixcct_jax.text.sentence import Sentence
from mixcct_jax.training.lock import working_in
from mixcct_jax.training.pool_examples import PoolExamples
from mixcct_jax.training.workdir import Workdir

HeldOutFiles = dict[str, tuple[str, Reading]]  # Under "dev" and "test".
_WIDTH = 128  # Pieces in a row, and so in a window.


def adapt(
    config: Config, files: TextFiles, held_out: HeldOutFiles, passes: int, output: Path
) -> None:
    """Starts or resumes. Of `config` it takes the seed, the model's settings and the optimiser."""
    for path, _ in (*files, *held_out.values()):
        if Path(path).expanduser().resolve() in output.resolve().parents:
            raise InputError(f"{output} would be read as part of {path}. Name another --output.")
    encoder, folder = config.model.encoder, Folder(output)
    settings = {
        "--encoder": encoder,
        ENCODER_FILES: model_digest(encoder),
        "--passes": passes,
        "--learning-rate": config.train.learning_rate,
        "--seed": config.seed,
        "raw text": digest(path for path, _ in files),
        "dev or test text": digest(path for path, _ in held_out.values()),
        "flags for reading": [_chosen(reading) for _, reading in files],
    }
    folder.check(settings)
    with working_in(Workdir(output)):
        folder.check(settings)  # Another may have come and gone meanwhile.
        if folder.is_finished():
            log.info(f"The encoder in {output} is finished already.")
        else:
            folder.begin(settings)
            _train(config, RawText(files), list(_sentences(held_out)), passes, folder)
        folder.tidy()


def _train(
    config: Config, text: RawText, held_out: list[Sentence], passes: int, folder: Folder
) -> None:
    folder.checkpoints.set_aside_damaged()
    resumes = folder.checkpoints.latest_step() > 0
    pool = older_pool(folder.work) if resumes else None
    pool = pool or build_pool(text, held_out=held_out, dictionary=None, folder=folder.work)
    encoder = str(folder.source) if resumes else config.model.encoder
    size = read_size(encoder)
    params = None if resumes else read_masked_model(encoder, size)
    splitter = _splitter(encoder, min(_WIDTH, size.max_position_embeddings))
    if not resumes:
        folder.keep_source(Pretrained(encoder))
    devices.cache_compilations()
    bfloat16 = devices.uses_bfloat16(config.model.precision)
    loop = Passes(
        model=MaskedModel(size, config.model.dropout, bfloat16),
        pool=PoolExamples(pool, splitter, ["O"], folder.work),
        splitter=splitter,
        count=passes,
        config=config.train,
        seed=config.seed,
    )
    log.info(f"{pool.size()}: {loop.steps:,} steps on {devices.describe()}.")
    folder.finish(masked_model_tensors(loop.run(params, folder.checkpoints), size))


def _splitter(encoder: str, width: int) -> Splitter:
    splitter = read_splitter(encoder, None, width)
    if splitter.mask == splitter.special.unknown:
        raise Pretrained(encoder).error("has neither the piece [MASK] nor <mask>.")
    return splitter


def _sentences(held_out: HeldOutFiles) -> Iterator[Sentence]:
    for part, (path, reading) in held_out.items():
        yield from as_sentences(read_labelled(path, reading, None, part), reading.language)


def _chosen(reading: Reading) -> str:
    """Defaults are left out, so that a later version's new flag stops no run from resuming."""
    defaults = vars(Reading())
    return " ".join(f"{n}={x}" for n, x in vars(reading).items() if x != defaults[n])
