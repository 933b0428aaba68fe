"""What mkdocstrings needs, beyond the source text, to write the API reference."""

import inspect
import re
from typing import Any

import griffe


class AsInHelp(griffe.Extension):
    """This makes each entry read as it does in `help`."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        """Fence each example, which Markdown would take for a quotation."""
        if obj.docstring:
            example = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)
            obj.docstring.value = example.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)

    def on_function_instance(self, *, func: griffe.Function, **_: Any) -> None:
        """List the keywords that `gpubn.model.keywords.spelled_out` adds as the call is defined."""
        if any(str(decorator.value) == "spelled_out" for decorator in func.decorators):
            parameters = inspect.signature(griffe.dynamic_import(func.path)).parameters.values()
            func.parameters = griffe.Parameters(*map(_as_griffes, parameters))


def _as_griffes(parameter: inspect.Parameter) -> griffe.Parameter:
    return griffe.Parameter(
        parameter.name,
        annotation=re.sub(r"\b(?:\w+\.)+", "", inspect.formatannotation(parameter.annotation)),
        kind=griffe.ParameterKind[parameter.kind.name.lower()],
        default=None if parameter.default is parameter.empty else repr(parameter.default),
    )
