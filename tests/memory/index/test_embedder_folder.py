"""An embedder from a folder, made of the default model's own files."""

import shutil

import pytest

from adapters.cli import wiring
from adapters.cli.doctor import storage
from bot.settings import Settings
from memory.errors import SetupError
from memory.index.embedder import DEFAULT_MODEL, LocalEmbedder, stamp_name


@pytest.fixture
def default():
    return wiring.LocalEmbedder(DEFAULT_MODEL, Settings().cache_dir)


@pytest.fixture
def folder(default, tmp_path):
    snapshots = Settings().cache_dir / f"models--{DEFAULT_MODEL.replace('/', '--')}" / "snapshots"
    return shutil.copytree(next(snapshots.iterdir()), tmp_path / "model")


async def test_a_folder_gives_the_same_vectors_as_the_download(folder, default, tmp_path):
    embedder = LocalEmbedder(str(folder), tmp_path / "unused")
    assert embedder.dimensions == default.dimensions
    assert embedder.can_read("I keep bees")
    assert not embedder.can_read("Mi hermana trabaja en una panadería")
    assert await embedder.embed_query("I keep bees") == pytest.approx(
        await default.embed_query("I keep bees")
    )


async def test_the_index_outlives_a_move_of_the_folder_but_not_a_change_of_model(
    folder, start_core, variables, tmp_path
):
    await start_core(CONFIDANT_EMBEDDING_MODEL=str(folder))
    await start_core.stop()
    moved = folder.rename(tmp_path / "moved")
    settings = Settings(**variables, CONFIDANT_EMBEDDING_MODEL=str(moved))
    assert await storage.index(settings) == "It holds 0 memories."
    with (moved / "onnx" / "model_quantized.onnx").open("ab") as model:
        model.write(b"changed")
    assert "next start rebuilds" in await storage.index(settings)


async def test_a_model_that_pools_by_its_first_token_is_another_model(folder, default, tmp_path):
    before = stamp_name(str(folder))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    embedder = LocalEmbedder(str(folder), tmp_path)
    assert embedder.name != before
    assert await embedder.embed_query("bees") != pytest.approx(await default.embed_query("bees"))


@pytest.mark.parametrize(
    ("name", "problem"), [("onnx/model_quantized.onnx", "model.onnx"), ("tokenizer.json", "tokenizer.json")]
)
def test_a_damaged_or_missing_file_is_explained(folder, tmp_path, name, problem):
    (folder / name).write_text("junk")
    with pytest.raises(SetupError, match=r"could not be loaded.*CONFIDANT_EMBEDDING_MODEL"):
        LocalEmbedder(str(folder), tmp_path)
    (folder / name).unlink()
    with pytest.raises(SetupError, match=f"lacks {problem}"):
        LocalEmbedder(str(folder), tmp_path)
    with pytest.raises(SetupError, match="neither a folder"):
        LocalEmbedder(str(folder / name), tmp_path)
