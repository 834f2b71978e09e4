"""What the front end refuses, what it assumes, and the files and arguments that it takes."""

import json

import numpy as np
import pytest

from bitflume.cli import main
from bitflume.compiler.opencl import read_opencl
from bitflume.porting import compile_kernel
from bitflume.spec.errors import InputError
from bitflume.spec.graph import Operation
from bitflume.spec.nest import blocks

HEAD = "kernel void k(global float *a, int n) {\nint i = get_global_id(0);\n"
DOUBLING = "float f0(float x) { return x + 1; }" + "".join(
    f"float f{k + 1}(float x) {{ return f{k}(f{k}(x)); }}" for k in range(28)
)


@pytest.mark.parametrize(
    ("before", "statement", "reason"),
    [
        ("", "barrier(CLK_GLOBAL_MEM_FENCE);", "barriers are not supported"),
        ("", "local float tile[8]; tile[i] = 1;", "local memory is not supported: tile"),
        ("", 'printf("%d", i);', "printf is not supported"),
        ("", "a[i] = tgamma(a[i]);", "tgamma is not supported"),
        ("float elsewhere(float);", "a[i] = elsewhere(1);", "elsewhere is not supported, or is declared but not"),
        ("", "a[i] = vload_half(i, (global half *)a);", "half is not supported"),
        ("", "a[i] = get_global_id(n);", "must be a constant"),
        ("", "a[i] = (size_t)a;", "between a pointer and an integer"),
        ("", "((global char *)a)[4 * i] = 1;", "a part of an element of a"),
        ("", "a[i] = *(global float *)((global char *)a + n);", "not aligned"),
        ("", "float big[999]; big[n] = 1; a[i] = big[i];", "may have 256 elements"),
        ("", "for (;;) a[i] += 1;", "never ends"),
        ("", "if (n) goto in; for (; i < n; i++) { a[i] = 1; in: a[i] *= 2; }", "into the middle of a loop"),
        ("", "a[i] = undeclared;", "use of undeclared identifier"),
        ("", "a[i] = convert_float_rtz(n);", "round to nearest"),
    ],
)
def test_a_refusal_names_the_file_the_line_and_the_reason(source, before, statement, reason):
    with pytest.raises(InputError, match=rf"kernel\.cl:3: .*{reason}"):
        read_opencl(source(f"{before}{HEAD}{statement}\n}}"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "defines no kernel"),
        (b"\xff\xfe\x00\x01binary", r"kernel\.cl"),
        ("kernel void a() {}\nkernel void b() {}", "name one with --kernel: a, b"),
        ("kernel void k(read_only image2d_t picture) {}", ":1: images and samplers"),
        ("kernel void k(local float *tile) {}", ":1: local memory is not supported: tile"),
        ("kernel void k(int id_0) {}", ":1: rename the argument id_0"),
        (f"int f(int n) {{ return n < 2 ? 1 : f(n - 1); }}\n{HEAD}a[i] = f(n); }}", ":1: f calls itself"),
        (f"{DOUBLING}\n{HEAD}a[i] = f28(a[i]); }}", "too long"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_file_that_cannot_be_compiled(source, text, message):
    with pytest.raises(InputError, match=message):
        read_opencl(source(text))


def test_a_refusal_in_a_header_names_the_header(source, tmp_path):
    (tmp_path / "wait.h").write_text("\nvoid wait() { barrier(CLK_LOCAL_MEM_FENCE); }")
    with pytest.raises(InputError, match=r"wait\.h:2: barriers"):
        read_opencl(source('#include "wait.h"\nkernel void k() { wait(); }'))


def test_one_kernels_fault_does_not_stop_another(source):
    path = source(f'kernel void other() {{ printf("x"); }}\n{HEAD}a[i] = SCALE; }}')
    assert read_opencl(path, "k", defines=["SCALE=2"]).written == {"a"}


def test_a_file_as_an_editor_saves_it(source):
    text = f"// größer\n{HEAD}a[i] = 2;\n}}"
    clean = read_opencl(source(text))
    assert read_opencl(source(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())) == clean
    assert read_opencl(source(text.encode("latin-1"))) == clean


@pytest.mark.parametrize(
    ("statement", "arguments", "message"),
    [
        ("a[i + n] = 1;", {"n": 5}, ":3: a has 8 elements, but number 9"),
        ("if (a[i] == 0) a[i] = a[i + n];", {"n": 5}, ":3: a subscript of a is out of bounds"),
        ("if (i < (uint)n - 2) a[i] = 1;", {"n": 1}, ":3: .* needs n - 2 >= 0"),
        ("a[i] = get_local_id(0);", {"n": 0}, "give local_size_0"),
    ],
)
def test_a_run_that_could_go_wrong_is_refused(source, statement, arguments, message):
    with pytest.raises(InputError, match=message):
        compile_kernel(source(f"{HEAD}{statement} }}")).run({"a": np.zeros(8), **arguments}, [4], "model")


def test_an_image_that_is_too_small_for_its_clamped_loads_is_refused(source):
    body = "int x = get_global_id(0); out[x] = in[min(x + 1, n - 1)];"
    kernel = compile_kernel(source(f"kernel void k(global float *in, global float *out, int n) {{ {body} }}"))
    arguments = {"in": [1, 2, 3], "out": np.zeros(3), "n": 3}
    assert kernel.run(arguments, [3], "model").outputs["out"].tolist() == [2, 3, 3]
    with pytest.raises(InputError, match="a subscript of in is out of bounds"):
        kernel.run(arguments | {"in": [1, 2]}, [3], "model")


def test_a_definition_without_a_name_is_refused(source):
    with pytest.raises(InputError, match="NAME or NAME=VALUE"):
        read_opencl(source(f"{HEAD}}}"), defines=[""])


def test_work_groups_are_given_as_an_argument(source):
    kernel = compile_kernel(source(f"{HEAD}a[i] = 10 * get_group_id(0) + get_local_id(0); }}"))
    found = kernel.run({"a": np.zeros(6), "n": 0, "local_size_0": 3}, [6], "model").outputs
    assert found["a"].tolist() == [0, 1, 2, 10, 11, 12]


def test_scalar_temporaries_and_shared_values_are_computed_once(source):
    routine = read_opencl(source(f"{HEAD}float t = a[i] * a[i], u = t + 1; t = t * u; a[i] = t - a[i] * a[i]; }}"))
    [(block, _)] = blocks(routine.body)
    operators = [step.node.operator for step in block.graph.steps if isinstance(step.node, Operation)]
    assert (operators, routine.locals) == (["multiply", "add", "multiply", "subtract"], ())


def test_the_command_takes_records_and_names_that_differ_only_in_case(source, tmp_path, capsys):
    path = source("kernel void scale(global float2 *A, float a) { A[get_global_id(0)].y *= a; }")
    np.savez(tmp_path / "in.npz", A=np.array([(1, 2), (3, 4)], "f4,f4"), a=3)
    words = ["run", path, "--args", tmp_path / "in.npz", "--global", 2, "--backend", "model", "--json"]
    assert main([*map(str, words), "--out", str(tmp_path / "out.npz")]) == 0
    assert json.loads(capsys.readouterr().out)["outputs"] == ["A"]
    assert np.load(tmp_path / "out.npz")["A"].tolist() == [1, 6, 3, 12]
