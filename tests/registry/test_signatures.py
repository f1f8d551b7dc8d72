import json
import shutil
import subprocess
from pathlib import Path

import crosswarp as cw
import pytest
from support.projects import c_program, crosswarp
from support.registry import registry
from support.signing import Key, minisign, signature_of
from support.stores import digest_of, refusal


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my clés")
    return Key(folder, "author"), Key(folder, "other")


def do(*arguments, **options):
    result = crosswarp(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def signed(store, version, *keys, **options):
    package = store.package(version, **options)
    for key in keys:
        do("sign", package, "--key", key.secret)
    return package


def everything_in(home):
    return {path: path.is_file() and path.read_bytes() for path in home.rglob("*")}


def refused_unchanged(home, *arguments):
    before = everything_in(home)
    message = refusal(*arguments, env={"CROSSWARP_HOME": str(home)})
    assert everything_in(home) == before
    return message


def test_minisign_verifies_ours_and_the_package_is_unchanged(store, keys):
    package = store.package("1.0.0")
    digest = digest_of(package)
    assert do("sign", package, "--key", keys[0].secret) == f"signed demo 1.0.0 {digest}\n"
    assert digest_of(package) == digest
    assert f"crosswarp demo 1.0.0 {digest}" in minisign("-V", "-H", "-p", keys[0].public, "-m", package).stdout
    assert minisign("-V", "-p", keys[1].public, "-m", package).returncode != 0
    do("publish", package)
    assert minisign("-V", "-p", keys[0].public, "-m", store.stored_file(package)).returncode == 0


@pytest.mark.parametrize("options", [[], ["-l"], ["-t", "a comment of one's own, déjà"]])
def test_minisigns_are_accepted(store, keys, options):
    package = store.package("1.0.0")
    assert minisign("-S", *options, "-s", keys[0].secret, "-m", package).returncode == 0
    do("trust", "demo", keys[0].public)
    do("publish", package)
    assert cw.info(cw.load("demo")).digest == digest_of(package)


def test_encrypted_key_takes_its_password_from_standard_input(store):
    key, package = Key(store.folder, "locked", "open sésame"), store.package("1.0.0")

    def sign(typed):
        return subprocess.run(["crosswarp", "sign", package, "--key", key.secret], input=typed, capture_output=True)

    assert b"the password is wrong" in sign(b"other\n").stderr
    assert not signature_of(package).exists()
    assert sign("open sésame\r\n".encode()).returncode == 0
    assert minisign("-V", "-p", key.public, "-m", package).returncode == 0


def test_files_may_come_from_windows(store, keys):
    def converted(source, target):
        target.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
        return target

    package = store.package("1.0.0")
    do("sign", package, "--key", converted(keys[0].secret, store.folder / "my.key"))
    converted(signature_of(package), signature_of(package))
    do("trust", "demo", converted(keys[0].public, store.folder / "my.pub"))
    do("publish", package)
    assert keys[0].id in do("list")


def bad_releases(store, keys, narrower):
    """Each with what its refusal says."""
    author, other = keys
    tampered = store.package("1.1.0", template=narrower)
    shutil.copy(signature_of(signed(store, "1.1.0", author)), signature_of(tampered))
    moved = store.package("1.2.0")
    shutil.copy(signature_of(signed(store, "1.0.0", author)), signature_of(moved))
    reworded = signed(store, "1.5.0", author)
    signature_of(reworded).write_text(signature_of(reworded).read_text().replace("crosswarp demo", "crosswarp  demo"))
    return {
        tampered: f"1.1.0 does not match its signature from key {author.id}",
        moved: f"1.2.0 does not match its signature from key {author.id}",
        store.package("1.3.0"): "1.3.0 is not signed",
        signed(store, "1.4.0", other): f"1.4.0 is signed only by key {other.id}",
        reworded: "1.5.0 does not match its signature",
    }


def test_publish_refuses_what_the_key_did_not_sign(store, keys, narrower):
    do("trust", "demo", keys[0].text)
    for has_versions in (False, True):
        if has_versions:
            do("publish", signed(store, "1.0.0", keys[0]))
        for package, reason in bad_releases(store, keys, narrower).items():
            message = refused_unchanged(store.home, "publish", package)
            assert reason in message
            assert f"accepts only what key {keys[0].id} has signed" in message


def test_loading_refuses_them_too(store, keys, narrower):
    for package, reason in bad_releases(store, keys, narrower).items():
        shutil.rmtree(store.home, ignore_errors=True)
        bare = shutil.copy(package, store.folder / "bare.cwk")
        do("publish", bare)
        if signature_of(package).exists():
            shutil.copy(signature_of(package), signature_of(store.stored_file(package)))
        cw.load("demo")
        do("trust", "demo", keys[0].public)
        for reference in ("demo", "demo@^1", f"demo@{digest_of(package)}"):
            with pytest.raises(cw.PackageError, match=reason):
                cw.load(reference)
        assert reason in refusal("inspect", "demo")
        assert reason in json.loads(do("list", "--json"))[0]["refusal"]
        cw.load(package)


def test_signature_of_an_earlier_build_is_refused_without_trust_too(store, keys):
    package = store.package("1.1.0")
    shutil.copy(signature_of(signed(store, "1.0.0", keys[1])), signature_of(package))
    assert "a signature of other bytes" in refused_unchanged(store.home, "publish", package)
    do("sign", package, "--key", keys[0].secret)
    do("publish", package)
    assert json.loads(do("list", "--json"))[0]["signatures"] == [keys[0].id]


def test_published_version_can_be_signed_and_a_key_replaced(store, keys):
    author, other = keys
    package = store.publish("1.0.0")
    do("trust", "demo", author.public)
    assert "is signed only by key" in refused_unchanged(store.home, "sign", "demo", "--key", other.secret)
    do("sign", "demo@=1.0.0", "--key", author.secret)
    cw.load("demo")
    do("sign", package, "--key", other.secret)
    assert do("publish", package).startswith("published")
    assert do("publish", package).startswith("already published")
    do("trust", "demo", other.public)
    assert do("trust") == do("trust", "demo") == f"demo {author.id} {author.text}\ndemo {other.id} {other.text}\n"
    do("trust", "demo", author.id.lower(), "--withdraw")
    assert f"signed by the trusted key {other.id}" in do("list")
    do("remove", "demo@=1.0.0")
    assert sorted(store.files()) == ["index", "lock"]


def test_withdrawing_the_last_key_opens_nothing(store, keys):
    do("publish", signed(store, "1.0.0", keys[0]))
    do("trust", "demo", keys[0].public)
    assert "is not trusted" in refused_unchanged(store.home, "trust", "demo", keys[1].public, "--withdraw")
    do("trust", "demo", keys[0].public, "--withdraw")
    with pytest.raises(cw.PackageError, match="every key for demo has been withdrawn"):
        cw.load("demo")
    do("trust", "demo", "--forget")
    cw.load("demo")


def test_damaged_list_or_signature_opens_nothing(store, keys):
    package = signed(store, "1.0.0", keys[0])
    do("publish", package)
    do("trust", "demo", keys[0].public)
    signature_of(store.stored_file(package)).write_text("untrusted comment: cut short\n")
    assert "is damaged" in refusal("inspect", "demo")
    do("publish", package)
    cw.load("demo")
    (store.home / "trust/demo").write_text("")
    assert "must begin with" in refusal("inspect", "demo")


def test_later_home_cannot_add_a_key(store, keys, monkeypatch):
    elsewhere = {"CROSSWARP_HOME": str(store.folder / "shared")}
    do("trust", "demo", keys[1].public, env=elsewhere)
    do("publish", signed(store, "1.0.0", keys[1]), env=elsewhere)
    monkeypatch.setenv("CROSSWARP_PATH", elsewhere["CROSSWARP_HOME"])
    assert "is not signed" in refusal("publish", store.package("1.1.0"))
    cw.load("demo")
    do("trust", "demo", keys[0].public)
    do("trust", "demo", keys[1].public, "--withdraw")
    assert f"signed only by key {keys[1].id}" in refusal("inspect", "demo")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["trust", "../demo", "PUBLIC"], "no package's name"),
        (["trust", "demo", "SECRET"], "no public key"),
        (["trust", "demo", "missing.pub"], "cannot read missing.pub"),
        (["sign", "PACKAGE", "--key", "PUBLIC"], "is a public key"),
        (["sign", "PACKAGE", "--key", "PACKAGE"], "no secret key"),
    ],
)
def test_mistakes_are_named(store, keys, words, reason):
    meanings = {"PUBLIC": keys[0].public, "SECRET": keys[0].secret, "PACKAGE": store.package("1.0.0")}
    assert reason in refused_unchanged(store.home, *(meanings.get(word, word) for word in words))


def test_lock_file_records_the_signer_and_refuses_another(store, keys):
    author, other = keys
    first, lock = signed(store, "1.0.0", author), store.folder / "crosswarp.lock"
    do("trust", "demo", author.public)
    do("publish", first)
    do("lock", "demo@^1")
    assert lock.read_text() == f"crosswarp-lock 2\ndemo@^1 1.0.0 {digest_of(first)} {author.text}\n"
    do("trust", "demo", "--forget")
    second = signed(store, "1.1.0", other)
    do("publish", second)
    before = lock.read_text()
    for references in ([], ["demo"]):
        assert f"records key {author.id} as its signer" in refusal("lock", *references)
    assert lock.read_text() == before

    lock.write_text(before.replace(f"1.0.0 {digest_of(first)}", f"1.1.0 {digest_of(second)}"))
    for options in ({}, {"lock": lock}):
        with pytest.raises(cw.PackageError, match=f"signed only by key {other.id}"):
            cw.load("demo@^1", **options)
    do("sign", "demo@^1", "--key", author.secret)
    assert do("lock").endswith(f"{author.text}\n")
    assert cw.info(cw.load("demo@^1")).version == "1.1.0"


@pytest.fixture
def address(store, monkeypatch):
    (store.folder / "login").mkdir()
    # With no login at all, oras would turn to the machine's keychain.
    (store.folder / "login/config.json").write_text('{"auths": {"127.0.0.1:1": {}}}')
    monkeypatch.setenv("DOCKER_CONFIG", str(store.folder / "login"))
    with registry(store.folder / "registry") as started:
        yield started


def test_signatures_travel_through_a_registry(store, keys, address):
    author, other = keys
    push, pull = ["push", "--plain-http", address], ["pull", "--plain-http", address]
    user = store.folder / "user"
    as_user = {"env": {"CROSSWARP_HOME": str(user)}}
    do("trust", "demo", author.public, **as_user)
    store.publish("1.0.0")
    do(*push, "demo")
    assert "is not signed" in refused_unchanged(user, *pull, "demo")
    do("sign", "demo", "--key", other.secret)
    assert do(*push, "demo").startswith("pushed")
    assert "is signed only by" in refused_unchanged(user, *pull, "demo")
    do("sign", "demo", "--key", author.secret)
    assert do(*push, "demo").startswith("pushed")
    assert do(*push, "demo").startswith("already pushed")
    assert do(*pull, "demo", **as_user).startswith("pulled")
    assert do(*pull, "demo", **as_user).startswith("already pulled")
    do("lock", "demo", "--lock", "pins", **as_user)

    fresh = {"env": {"CROSSWARP_HOME": str(store.folder / "fresh")}}
    do(*pull, "--lock", "pins", **fresh)
    do("inspect", "demo", "--lock", "pins", **fresh)
    fresh["env"]["CROSSWARP_ORAS"] = "/missing"
    assert do(*pull, "--lock", "pins", **fresh).startswith("already pulled")


def test_pull_refuses_a_signature_that_was_moved(store, keys, address):
    user = store.folder / "user"
    do("trust", "demo", keys[0].public, env={"CROSSWARP_HOME": str(user)})
    good, bad = signed(store, "1.0.0", keys[0]), store.publish("1.1.0")
    shutil.copy(signature_of(good), signature_of(store.stored_file(bad)))
    do("push", "--plain-http", address, "demo")
    assert "does not match its signature" in refused_unchanged(user, "pull", "--plain-http", address, "demo")


def test_c_program_loads_only_what_the_key_signed(store, keys, narrower):
    program = c_program(Path(__file__).with_name("resolving.c"), store.folder)

    def resolved():
        return subprocess.run([program, "demo"], capture_output=True, text=True).stdout

    for package, reason in bad_releases(store, keys, narrower).items():
        shutil.rmtree(store.home, ignore_errors=True)
        do("publish", shutil.copy(package, store.folder / "bare.cwk"))
        if signature_of(package).exists():
            shutil.copy(signature_of(package), signature_of(store.stored_file(package)))
        assert resolved() == "opened\n"
        do("trust", "demo", keys[0].public)
        assert reason in resolved()
    do("publish", signed(store, "1.6.0", keys[0]))
    assert resolved() == "opened\n"
