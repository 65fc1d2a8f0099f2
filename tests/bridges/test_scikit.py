import copy
import pickle

import numpy as np
import pytest

from pictures import photo
from proxhist_plugin import CollectionError, ImageError, UsageError

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from proxhist_adapters.scikit import SummaryTransformer, pairwise_distances


def test_every_kind_of_input_gives_the_summaries(fex, photos, descriptors):
    expected = np.array([fex.summary(descriptor) for descriptor in descriptors[:3]])
    stack = np.array([photo(seed) for seed in range(3)])
    column = np.array(photos[:3], object)[:, None]
    stored = [descriptor.to_bytes() for descriptor in descriptors[:3]]
    for X in (photos[:3], iter(photos[:3]), column, stack, descriptors[:3], stored):
        assert SummaryTransformer().fit_transform(X) == pytest.approx(expected, abs=1e-5)
    opencv = SummaryTransformer(channel_order="bgr").fit_transform(stack[..., ::-1])
    assert opencv == pytest.approx(expected, abs=1e-5)
    assert SummaryTransformer().fit_transform([]).shape == (0, fex.summary_length)


def test_it_clones_pickles_and_is_tuned_in_a_pipeline(photos):
    pipeline = make_pipeline(SummaryTransformer(workers=1), KNeighborsClassifier(1))
    assert clone(pipeline).get_params()["summarytransformer__workers"] == 1
    grid = {"summarytransformer__extractor": ["proxhist", "hsv-histogram"]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(photos[:3] * 2, [0, 1, 2] * 2)
    assert search.cv_results_["mean_test_score"].tolist() == [1, 1]
    saved = pickle.loads(pickle.dumps(search.best_estimator_))
    assert saved.predict(photos[2::-1]).tolist() == [2, 1, 0]
    assert len(saved[0].get_feature_names_out()) == saved[1].n_features_in_


def test_a_model_is_never_fed_another_summary_version(fex, photos, monkeypatch):
    with pytest.raises(NotFittedError):
        SummaryTransformer().transform(photos)
    fitted = SummaryTransformer().fit(photos)
    monkeypatch.setattr(type(fex), "summary_version", "later")
    with pytest.raises(CollectionError, match="fit the pipeline again"):
        copy.deepcopy(fitted).transform(photos)


def test_bad_input_is_named(photos):
    for X in (photos[0], photo(0), np.zeros((5, 128))):
        with pytest.raises(UsageError):
            SummaryTransformer().fit_transform(X)
    with pytest.raises(ImageError, match=r"gone\.png"):
        SummaryTransformer().fit_transform([*photos, "gone.png"])


@pytest.mark.parametrize("weights", [None, {"spatial": 1}])
def test_pairwise_distances_are_the_extractors(fex, descriptors, weights):
    some = descriptors[:6]
    expected = np.array([[fex.distance(a, b, weights) for b in some] for a in some])
    square = pairwise_distances(some, weights=weights)
    assert square == pytest.approx(expected, abs=1e-5)
    assert (square == square.T).all() and not square.diagonal().any() and (square >= 0).all()
    assert pairwise_distances(some[:2], some, weights=weights) == pytest.approx(expected[:2])
    assert pairwise_distances([], some).shape == (0, 6)


def test_the_examples(photos, example):
    names = {}
    exec(example("scikit-learn.md", "Summaries in a pipeline")[0], names)
    assert len(set(names["clusters"])) == 3
    exec(example("scikit-learn.md", "Exact distances")[0], names)
    assert names["nearest"][:, 0].tolist() == [0, 1]
