"""Builds in an image, and the container that is exported from them."""

import io
import json
import shutil
import tarfile

import pytest

from harness import V2, V3, V4, Project, cpu_levels, needs, needs_level, output, scratch_folder
from images import add_layer, debian_11, registry
from moving import push
from samples import add_base, add_tool

BEST = [cpu_levels()[-1]] * 3
LEVELS = [V2, V3, V4]


@pytest.fixture(scope="module")
def built():
    with scratch_folder() as folder:
        project = Project(folder)
        shutil.copy(debian_11(), folder)
        add_layer(f"{folder}/layout:11", folder / "debian11.tar")
        project.configure(levels=LEVELS, image="oci:layout:11")
        add_base(project, "## VECTORIZE\n## DROP_FLAGS -mavx2")
        add_tool(project, "## VECTORIZE\n## BENCH grep -q bullseye /etc/os-release",
                 check='grep -q bullseye /etc/os-release; test "$(tool | cut -d\' \' -f1)" = $BLD_BUILD_LEVEL')
        project.become_ordinary_user()
        project.build("tool")
        yield project


def hash_of(project, *arguments):
    return project.json("plan", "tool", *arguments)["packages"][-1]["hash"]


def layer(path, files):
    """{name: text}; a text that starts with '->' is a link."""
    with tarfile.open(path, "w") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            if text.startswith("->"):
                entry.type, entry.linkname, text = tarfile.SYMTYPE, text[2:], ""
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    return path


def test_all_comes_from_the_image(built):
    manifest = built.manifest("tool")
    inputs = {item["label"]: item["value"] for item in manifest["inputs"]}
    assert (manifest["arch"], inputs["host glibc"]) == ("debian11_amd64_gcc10", "2.31")
    assert [(variant["audit"]["grade"], variant["audit"]["findings"])
            for variant in manifest["variants"]] == [("proved", [])] * 3
    assert {key.rsplit(" ", 1)[0] for variant in manifest["variants"] for key in variant["reads"]} == {"files base"}
    assert "-march=x86-64 " in manifest["variants"][1]["flags"] and "-mavx2" in manifest["variants"][1]["flags"]
    text = "%(. /etc/os-release; echo $VERSION_ID) %{exists:/usr/bin/gcc-10} %{exists:/usr/bin/python3}"
    assert built.bld("eval", text).stdout == "11 1 0\n"
    for command in ("verify",), ("audit", "tool"), ("doctor",), ("bench", "tool", "--rounds", "3"):
        built.bld(*command)


def test_the_best_level_runs_without_hwcaps(built):
    assert built.bld("run", "tool", "--", "tool").stdout.split() == BEST
    assert built.bld("run", "tool", "--", "env", "-i", built.prefix("tool") / "bin/tool").stdout.split() == BEST
    assert built.bld("run", "tool", "--level", V2, "--", "tool").stdout.split() == [V2] * 3
    seen = built.bld("run", "tool", "--", "sh", "-c", "cat /etc/debian_version; ls build.yaml; exit 3", status=3)
    assert seen.stdout.startswith("11.") and seen.stdout.endswith("build.yaml\n")


def test_check_emulates_inside_it(built):
    needs("qemu-x86_64-static")
    [check] = built.json("check", "tool", "--level", V2)["checks"]
    assert (check["result"], check["cpu"]) == ("passed", "Nehalem")


def test_a_failed_build_is_entered_there_and_the_audit_knows_its_libraries(built):
    built.spec("zipper", install="cc $CFLAGS -shared -xc /dev/null -Wl,--no-as-needed -l:libz.so.1 -o %i/a.so")
    assert "the host's /lib/x86_64-linux-gnu/libz.so.1.2.11;" in built.bld("build", "zipper", status=1).stderr
    assert built.bld("shell", "zipper", "--", "gcc", "-dumpversion").stdout == "10\n"


def test_folders_of_the_host_below_its_usr(built):
    assert "templates" in built.bld("--specs", "/usr/share/git-core", "eval", "%(ls /usr/share/git-core)").stdout


def test_the_content_is_in_the_hash_whatever_its_form(built):
    folder = built.folder / "unpacked"
    folder.mkdir()
    output(["tar", "-xf", built.folder / "debian11.tar", "-C", folder, "--exclude=./dev/*"])
    output(["chmod", "-R", "a+rX", folder])
    assert hash_of(built) == hash_of(built, "--image", "debian11.tar") == hash_of(built, "--image", folder)
    (folder / "usr/include/new.h").touch()
    assert hash_of(built) != hash_of(built, "--image", folder) != hash_of(built, "--image", "none")


def test_layers_and_links_stay_inside(built):
    output(["umoci", "tag", "--image", f"{built.folder}/layout:11", "more"])
    outside = built.write("outside/kept", "kept")
    add_layer(f"{built.folder}/layout:more", layer(built.folder / "more.tar", {
        "usr/bin/.wh.make": "", "usr/include/own.h": "1", "usr/include/.wh..wh..opq": "", "opt/link": "->/usr/include",
        "opt/link/second.h": "2", "opt/out": f"->{outside.parent}", "opt/out/.wh.kept": ""}))
    output(["chmod", "-R", "a+rX", built.folder / "layout"])
    text = built.bld("--image", "oci:layout:more", "eval", "%(echo /opt/link/* /usr/bin/mak[e])").stdout
    assert text == "/opt/link/own.h /opt/link/second.h /usr/bin/mak[e]\n" and outside.exists()


def test_a_registrys_tag_is_pinned_and_its_packages_come_from_the_cache(built, project):
    shutil.copytree(built.folder / "specs", project.folder / "specs", dirs_exist_ok=True)
    built.bld("cache", "keygen", "site")
    push(built, "tool", "--cache", "shared")
    cache = "--cache", built.folder / "shared", "--trust", built.folder / "site.pub"
    with registry() as address:
        def publish(image):
            output(["skopeo", "--insecure-policy", "copy", "-q", "--dest-tls-verify=false", f"oci:{image}",
                    f"docker://{address}/debian:11"])

        publish(f"{built.folder}/layout:11")
        project.configure(levels=LEVELS, image=f"docker://{address}/debian:11")
        assert "--offline" in project.bld("plan", "tool", "--offline", status=1).stderr
        assert "manifest unknown" in project.bld("plan", "tool", "--image", f"docker://{address}/debian:12",
                                                 status=1).stderr
        add_layer(f"{project.folder}/other:1", layer(project.folder / "other.tar", {"usr/x": ""}))
        [pin] = project.json("lock", "tool")["sources"]
        publish(f"{project.folder}/other:1")
        shutil.rmtree(project.folder / "home/.cache")
        assert set(project.build("tool", *cache).values()) == {"downloaded"}
    assert json.loads((project.folder / "bld.lock").read_text())["sources"] == {pin["url"]: pin["sha256"]}
    assert project.bld("run", "tool", "--offline", "--", "tool").stdout.split() == BEST


def test_a_bad_image_is_named_and_leaves_nothing(project):
    def refusal(image):
        text = project.bld("plan", "pkg", "--image", image, status=2).stderr
        assert "cannot use the image" in text
        assert [path for path in project.folder.glob("home/.cache/bld/images/**/*") if path.name != "work"] == []
        return text

    project.spec("pkg")
    assert "there is no file or folder" in refusal("debian:11")
    assert "no folder usr" in refusal("specs")
    assert "it lacks /bin/bash" in refusal(layer(project.folder / "thin.tar", {"usr/x": ""}))
    with open(debian_11(), "rb") as whole:
        (project.folder / "cut.tar").write_bytes(whole.read(3_000_000))
    assert "cannot unpack" in refusal("cut.tar")

    shell = bytearray(open("/bin/bash", "rb").read())
    shell[18] = 243
    project.write("riscv/usr/x", "")
    project.write("riscv/bin/bash", "").write_bytes(shell)
    assert "a machine that bld does not know" in refusal("riscv")

    add_layer(f"{project.folder}/layout:1", project.folder / "thin.tar")
    assert "the tags are 1" in refusal("oci:layout:2")
    [blob] = [path for path in (project.folder / "layout/blobs/sha256").iterdir() if path.read_bytes()[0] == 0x1f]
    blob.write_bytes(blob.read_bytes()[:-1] + b"x")
    assert "is damaged" in refusal("oci:layout")
    output(["umoci", "config", "--image", f"{project.folder}/layout:1", "--architecture", "riscv64"])
    assert "a machine that bld does not know" in refusal("oci:layout")
    assert "sandbox" in project.bld("plan", "pkg", "--image", "riscv", "--sandbox", "none", status=2).stderr


def layers_of(layout):
    def blob(descriptor):
        return json.loads((layout / "blobs/sha256" / descriptor["digest"][7:]).read_text())

    return [item["digest"] for item in blob(json.loads((layout / "index.json").read_text())["manifests"][0])["layers"]]


def test_the_exported_container_picks_its_level(built, project):
    needs_level(V3)
    first = built.json("export", "tool", "--format", "oci", "--out", "first")
    container = project.folder / "container"
    output(["umoci", "unpack", "--rootless", "--image", f"{built.folder}/first:latest", container])
    process = json.loads((container / "config.json").read_text())["process"]
    env = dict(entry.split("=", 1) for entry in process["env"])
    enter = [shutil.which("bwrap"), "--unshare-all", "--bind", container / "rootfs", "/", "--proc", "/proc",
             "--dev", "/dev"]
    assert output([*enter, process["args"][0], "tool"], env=env).split() == BEST
    assert output([*enter, "tool"], env=env).split() == BEST
    assert output([*enter, "tool"], env={**env, "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"}).split() == [V2] * 3
    assert output([*enter, "tool-config"], env=env).startswith("/opt/bld/debian11_amd64_gcc10/")

    built.build("tool", "--rebuild")
    assert built.json("export", "tool", "--format", "oci", "--out", "second")["digest"] == first["digest"]
    built.bld("export", "base", "--format", "oci", "--out", "less")
    whole = layers_of(built.folder / "first")
    assert len(whole) == 4 and layers_of(built.folder / "less")[:2] == whole[:2]
    refusal = built.bld("export", "tool", "--format", "oci", "--out", "specs", status=2)
    assert "neither an empty folder" in refusal.stderr
