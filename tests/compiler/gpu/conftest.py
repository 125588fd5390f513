from tests.engine.gpu.support import adapter as adapter
