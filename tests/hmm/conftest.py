import pytest

from tagger.core.jit import Kernel


@pytest.fixture(scope="class", params=["interpreted", "compiled"])
def kernel_mode(request):
    """Run each test with interpreted kernels, and again with compiled ones."""

    def select_implementation(kernel, item_count):
        return kernel.run_interpreted if request.param == "interpreted" else kernel.get_compiled()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Kernel, "select_implementation", select_implementation)
        yield
