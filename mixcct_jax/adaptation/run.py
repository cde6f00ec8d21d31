"""`adapt`: from raw text to an encoder's folder."""

from pathlib import Path

from mixcct_jax.adaptation.folder import Folder
from mixcct_jax.adaptation.loop import Passes
from mixcct_jax.adaptation.model import MaskedModel, masked_model_tensors, read_masked_model
from mixcct_jax.config import Config
from mixcct_jax.messages import log
from mixcct_jax.model import devices
from mixcct_jax.model.pretrained import Pretrained
from mixcct_jax.model.size import read_size
from mixcct_jax.model.tokenizer import read_splitter
from mixcct_jax.reading import Reading
from mixcct_jax.text.files import digest
from mixcct_jax.text.pool import build_pool
from mixcct_jax.text.raw import RawText, TextFiles, read_sentences
from mixcct_jax.training.lock import working_in
from mixcct_jax.training.pool_examples import PoolExamples
from mixcct_jax.training.workdir import Workdir

_WIDTH = 128  # Pieces in a row, and so in a window.


def adapt(config: Config, files: TextFiles, held_out: TextFiles, passes: int, output: Path) -> None:
    """Starts or resumes. Of `config` it takes the seed, the model's settings and the optimiser."""
    encoder, folder = config.model.encoder, Folder(output)
    settings = {
        "--encoder": encoder,
        "--passes": passes,
        "--learning-rate": config.train.learning_rate,
        "--seed": config.seed,
        "text": digest(path for path, _ in files),
        "--held-out": digest(path for path, _ in held_out),
        "flags for reading": [_chosen(reading) for _, reading in files],
    }
    folder.check(settings)
    if folder.is_finished():
        log.info(f"The encoder in {output} is finished already.")
        return
    scored = [sentence for file in held_out for sentence in read_sentences(*file)]
    size = read_size(encoder)
    params = read_masked_model(encoder, size)
    splitter = read_splitter(encoder, None, min(_WIDTH, size.max_position_embeddings))
    devices.cache_compilations()
    with working_in(Workdir(output)):
        folder.check(settings)  # Another may have come and gone meanwhile.
        folder.begin(settings)
        pool = build_pool(RawText(files), held_out=scored, dictionary=None, folder=folder.work)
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
        params = loop.run(params, folder.checkpoints)
        folder.finish(masked_model_tensors(params, size), Pretrained(encoder))


def _chosen(reading: Reading) -> str:
    """Defaults are left out, so that a later version's new flag stops no run from resuming."""
    defaults = vars(Reading())
    return " ".join(f"{n}={x}" for n, x in vars(reading).items() if x != defaults[n])
