from .exa.answer import ExaAnswerBlock as ExaAnswerBlock
from .exa.code_context import ExaCodeContextBlock as ExaCodeContextBlock
from .exa.contents import ExaContentsBlock as ExaContentsBlock
from .exa.search import ExaSearchBlock as ExaSearchBlock
from .exa.similar import ExaFindSimilarBlock as ExaFindSimilarBlock

def __getattr__(name: str) -> type: ...
