"""Our exports test a `{true, false}` input through a derived field, which reads `yes` and `1`."""

from xml.etree.ElementTree import Element

from kb.exchange.embedded import alike
from kb.exchange.pmml.write.expressions import as_truth


def without_truth_fields(root: Element) -> Element:
    """Takes those fields out, and has the model test their inputs: rules read such cells by themselves."""
    inputs: dict[str, str] = {}
    for model in root.findall(".//LocalTransformations/.."):
        for holder in model.findall("LocalTransformations"):
            for field in holder.findall("DerivedField[@dataType='string'][@name]"):
                source = field.find("Apply/Apply/FieldRef[@field]")
                if source is not None and alike(field[0], as_truth(source.attrib["field"])):
                    inputs[field.attrib["name"]] = source.attrib["field"]
                    holder.remove(field)
            if not len(holder):
                model.remove(holder)
    for node in root.iter() if inputs else ():
        attribute = "name" if node.tag == "MiningField" else "field"
        if node.get(attribute) in inputs:
            node.set(attribute, inputs[node.attrib[attribute]])
    return root
