"""Each shape of encoder, on a tiny model with random weights; and the real Whisper, where it could be fetched."""

import json
import shutil

import numpy as np
import pytest
from huggingface_hub import constants

from data_contracts import OpenFarmError
from data_contracts.media.audio import Sound
from pipelines.sources.samples.synthesis import call, picture
from tests.pipelines.building import edit
from tests.support import build_into, programs

tf = pytest.importorskip("transformers")
torch = pytest.importorskip("torch")

from evals.models.encoder import Encoder  # noqa: E402

SMALL = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "breed", "maine", "coon", "female", "male"]


@pytest.fixture(scope="session")
def sample_releases(shared_folder):
    """These tests run apart from the others, and need only two of the six samples."""
    return build_into(shared_folder / "two samples", "catmeows", "dog_pain", "--sample")


def tiny(kind):
    match kind:
        case "whisper":
            sides = {
                f"{side}_{name}": 2
                for side in ("encoder", "decoder")
                for name in ("layers", "attention_heads", "ffn_dim")
            }
            return tf.WhisperConfig(d_model=8, **sides), tf.WhisperFeatureExtractor()
        case "wav2vec2":
            return tf.Wav2Vec2Config(
                conv_dim=[8] * 7, num_conv_pos_embedding_groups=2, **SMALL
            ), tf.Wav2Vec2FeatureExtractor()
        case "ast":
            return tf.ASTConfig(max_length=256, **SMALL), tf.ASTFeatureExtractor(max_length=256)
        case "clap":
            audio = {
                "patch_embeds_hidden_size": 8,
                "hidden_size": 64,
                "depths": [1] * 4,
                "num_attention_heads": [1] * 4,
            }
            return tf.ClapConfig(text_config=SMALL, audio_config=audio), tf.ClapFeatureExtractor(
                truncation="rand_trunc"
            )
        case "resnet":
            config = tf.ResNetConfig(embedding_size=4, hidden_sizes=[4, 8], depths=[1, 1])
            return config, tf.ConvNextImageProcessorPil(size={"shortest_edge": 32})
        case "mae":
            return tf.ViTMAEConfig(image_size=32, patch_size=8, **SMALL), tf.ViTImageProcessorPil(size=32)
        case "dinov3":
            return tf.DINOv3ViTConfig(**SMALL), tf.ViTImageProcessorPil(size=32)
        case "clip":
            return tf.CLIPConfig(text_config=SMALL, vision_config=SMALL), tf.CLIPImageProcessorPil()
    return tf.BertConfig(**SMALL), tf.BertTokenizer(vocab={word: number for number, word in enumerate(WORDS)})


def saved(kind, folder, seed=0):
    config, processor = tiny(kind)
    torch.manual_seed(seed)
    tf.AutoModel.from_config(config).save_pretrained(folder)
    processor.save_pretrained(folder)
    if kind == "dinov3":  # Its own processor cannot be made without torchvision.
        edit(folder / "preprocessor_config.json", '"ViTImageProcessor"', '"DINOv3ViTImageProcessorFast"')
    return folder


def meow(seed, seconds):
    return Sound(call(seed, seconds, 8000, 500), 8000)


def same(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[layer], other[layer]) for layer in one)


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2", "ast", "clap"])
def test_a_sound_of_any_length_has_one_embedding_whatever_came_before(kind, workspace):
    encoder = Encoder(saved(kind, workspace), None)
    first = encoder.embed(meow(0, 0.7))
    others = [encoder.embed(meow(1, seconds)) for seconds in (0.002, 31, 0.7)]
    assert same(first, encoder.embed(meow(0, 0.7))) and not same(first, others[-1]) and len(first) >= 3
    assert all(
        own[n].shape == first[n].shape == (len(first[n]),) and np.isfinite(own[n]).all() for own in others for n in own
    )
    long = meow(1, 31)
    long.samples[-4000:] = 0
    assert not same(encoder.embed(long), others[1])


def test_a_shortened_whisper_is_the_library_s_on_a_clip_that_needs_no_padding(workspace):
    encoder, sound = Encoder(saved("whisper", workspace), None), Sound(call(0, 30, 16000, 500), 16000)
    encoder.embed(meow(0, 1))
    features = tf.WhisperFeatureExtractor()(sound.samples, sampling_rate=16000, return_tensors="pt")
    whole = tf.WhisperModel.from_pretrained(workspace).encoder(**features).last_hidden_state[0].mean(dim=0)
    assert encoder.embed(sound)[2] == pytest.approx(whole.detach().numpy(), abs=1e-5)


@pytest.mark.parametrize("samples", [800, 3199, 3200, 3201, 479_500])
def test_whisper_gets_the_frames_that_padding_to_30_s_would_give(samples, workspace):
    window = np.random.default_rng(0).normal(0, 1e-4, samples).astype(np.float32)
    window[-1] = 1  # The loudest frame sets the floor of all the others, and may lie after the clip's end.
    found = Encoder(saved("whisper", workspace), None)._shorten_whisper(window)["input_features"].numpy()
    padded = tf.WhisperFeatureExtractor()(window, sampling_rate=16000, return_tensors="np")["input_features"]
    assert found.shape[2] == 2 * -(-samples // 320) and np.abs(found - padded[..., : found.shape[2]]).max() < 1e-5


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2", "mae", "bert"])
def test_threads_give_each_row_the_embedding_that_it_has_alone(kind, workspace):
    encoder = Encoder(saved(kind, workspace), None)
    make = {"mae": lambda n: picture(n, (40, 30)), "bert": lambda n: "coon " * n}.get(kind, lambda n: meow(n, n / 9))
    inputs = [make(number) for number in range(1, 13)]
    together = list(encoder.embed_all(inputs))
    assert all(same(found, encoder.embed(given)) for found, given in zip(together, inputs, strict=True))


@pytest.mark.parametrize("kind", ["resnet", "clip", "mae", "dinov3"])
def test_a_mark_at_any_edge_changes_the_embedding_and_nothing_else_does(kind, workspace):
    encoder = Encoder(saved(kind, workspace), None)
    for width, height in ((300, 600), (600, 300)):
        plain = picture(0, (width, height))
        first = encoder.embed(plain)
        assert same(first, encoder.embed(plain))
        for box in ((0, 0, width, 6), (0, 0, 6, height), (0, height - 6, width, height), (width - 6, 0, width, height)):
            marked = plain.copy()
            marked.paste("white", box)
            assert not same(first, encoder.embed(marked))


def test_an_encoder_that_does_not_repeat_itself_is_refused(sample_releases, run, workspace, monkeypatch):
    monkeypatch.setattr(tf.PreTrainedModel, "eval", torch.nn.Module.train)  # so that its dropout stays on
    done = run(sample_releases["dog_pain"], "-m", f"probe/{saved('bert', workspace / 'bert')}")
    assert done.status == 1 and "two embeddings for one row" in done.err and not list(workspace.rglob("*.npz"))


def test_embeddings_that_cannot_be_kept_are_warned_of(sample_releases, run, workspace):
    (workspace / "home/cache").mkdir(parents=True)
    (workspace / "home/cache/embeddings").touch()
    done = run(sample_releases["dog_pain"], "-m", f"probe/{saved('bert', workspace / 'bert')}")
    assert done.status == 0 and done.err.count("the embeddings are not kept") == 1


def test_a_model_with_two_parts_takes_pictures_first(workspace):
    encoder = Encoder(saved("clip", workspace), None)
    assert list(encoder.towers) == ["image", "text"] and encoder.embed(picture(0, (50, 40)))[2].shape == (8,)


@pytest.mark.parametrize(("kind", "modality"), [("wav2vec2", "audio"), ("resnet", "vision"), ("bert", "text")])
def test_an_encoder_gets_its_own_modality_and_a_second_run_embeds_nothing(
    kind, modality, sample_releases, run, workspace, monkeypatch
):
    flags = sample_releases["catmeows"], "-m", f"probe/{saved(kind, workspace / kind)}", "-n", 4
    first = run(*flags)
    arguments = first.summary["settings"]["env_args"]
    assert (first.status, arguments["modality"], arguments["include_tabular_data"]) == (0, modality, False)
    assert " 0 from the cache" in first.err and len(first.summary["model"]["revision"]) == 64
    with monkeypatch.context() as patch:
        patch.delattr("evals.models.encoder.Encoder")  # nor does it load the encoder
        second = run(*flags, **({"target_pad_seconds": 5} if modality == "audio" else {}))
    assert " 0 row(s) embedded" in second.err and second.results == first.results
    for damaged in (next(workspace.rglob("embeddings/*/*.npz")), next(workspace.rglob("towers.json"))):
        damaged.write_bytes(damaged.read_bytes()[:3])
    mended = run(*flags)
    assert " 1 row(s) embedded" in mended.err and mended.results == first.results
    if modality == "audio":
        assert "takes audio, which this task does not show" in run(*flags, modality="vision").err
        saved(kind, workspace / kind, seed=1)
        assert "has changed since" in run("--resume", first.folder, "-n", 5).err
        assert " 0 from the cache" in run(*flags).err


def test_a_name_is_pinned_to_its_commit(sample_releases, run, workspace, monkeypatch):
    repo, commit = workspace / "hub/models--lab--tiny", "c" * 40
    saved("bert", repo / "snapshots" / commit)
    (repo / "refs").mkdir()
    (repo / "refs/v1").write_text(commit, encoding="ascii")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(repo.parent))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert run(sample_releases["dog_pain"], "-m", "probe/lab/tiny@v1").summary["model"]["revision"] == commit
    missing = run(sample_releases["dog_pain"], "-m", "probe/lab/tiny@v2")
    assert missing.status == 1 and "cannot be had from the Hugging Face Hub" in missing.err


def test_remote_code_is_not_run_and_missing_weights_are_not_made_up(workspace):
    path = saved("bert", workspace) / "config.json"
    config = json.loads(path.read_bytes())
    path.write_text(json.dumps(config | {"num_hidden_layers": 3}), encoding="utf-8")
    with pytest.raises(OpenFarmError, match=r"no weights for encoder\.layer\.2"):
        Encoder(workspace, None)
    (workspace / "own.py").write_text("open('ran', 'w')", encoding="utf-8")
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    path.write_text(json.dumps(config | own), encoding="utf-8")
    with pytest.raises(OpenFarmError, match="no remote code is run"):
        Encoder(workspace, None)
    assert not (workspace / "ran").exists()


def test_without_the_extra_the_message_says_how_to_install_it(run, monkeypatch):
    monkeypatch.setattr("evals.models.encoder_probe.find_spec", lambda name: None)
    done = run("catmeows", "-m", "probe/openai/whisper-tiny")
    assert done.status == 1 and "pip install '.[encoders]'" in done.err


def test_the_real_whisper_on_the_real_meows(real_catmeows, run, workspace):
    folder = programs("whisper-tiny").parent
    if not (folder / "model.safetensors").exists():
        pytest.skip("openai/whisper-tiny could not be downloaded")
    shutil.copytree(folder, workspace / "openai/whisper-tiny")
    done = run(real_catmeows, "-m", "probe/openai/whisper-tiny", test_split="all")
    ladder = done.summary["tasks"]["catmeows_context"]["ladder"]
    assert ladder["rows"] > 0.59 and ladder["animal"] > 0.44 and ladder["rows"] - 0.1 > ladder["group"] > 0.43
