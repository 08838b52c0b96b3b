"""Small scorecards and pipelines for tests."""

CARD = """
INPUT age: INTEGER FROM 18
INPUT late: INTEGER FROM 0
INPUT home: {own, rent, free} OPTIONAL
DECIDE risk: {good, bad} BY POINTS SCALE 600 AT 50 DOUBLING 20
  ALWAYS risk = good WEIGHT 450
  IF age >= 30  THEN risk = good WEIGHT 20
  IF age >= 50  THEN risk = good WEIGHT 5 BECAUSE "Young"
  IF late = 0   THEN risk = good WEIGHT 60 BECAUSE "Late payments"
  IF late > 2   THEN risk = bad WEIGHT 10 BECAUSE "Many late payments"
  IF home = own THEN risk = good WEIGHT 25
"""
CARD_ENDINGS = {
    "whole": "",
    "fractions": "  IF home = rent THEN risk = good WEIGHT 0.1\n"
    "  IF 30 <= age < 50 THEN risk = bad WEIGHT 19.9\n",
    "joint": "  IF age > 40 AND home = own THEN risk = good WEIGHT 7\n",
    "one wording twice": '  IF home = free THEN risk = bad WEIGHT 3 BECAUSE "Young"\n',
}
CUT_OFF = (
    "DECIDE action\n  IF risk.points >= 535 THEN action = approve\n  IF risk.bad < 30% THEN action = refer\n"
)
CARD_OUTPUT = "OUTPUT risk, risk.points, risk.bad, risk.reasons"


def _document(fields, model):
    return (
        '<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4"><Header/><DataDictionary>'
        '<DataField name="home" optype="categorical" dataType="string"/>'
        f"{fields}</DataDictionary>{model}</PMML>"
    )


def _test(field, operator, value):
    return f'<SimplePredicate field="{field}" operator="{operator}" value="{value}"/>'


def foreign_card(algorithm):
    """Its attributes overlap, so that their order counts."""
    ages, homes = (30, 12.5) if algorithm == "pointsBelow" else (-5, 0)
    return _document(
        '<DataField name="age" optype="continuous" dataType="double"/>'
        '<DataField name="total" optype="continuous" dataType="double"/>',
        f"""<Scorecard functionName="regression" initialScore="100" reasonCodeAlgorithm="{algorithm}">
        <MiningSchema><MiningField name="age"/><MiningField name="home"/>
        <MiningField name="total" usageType="target"/></MiningSchema>
        <Output><OutputField name="first" feature="reasonCode" rank="1" dataType="string"/>
        <OutputField name="second" feature="reasonCode" rank="2" dataType="string"/></Output>
        <Characteristics><Characteristic name="a" reasonCode="RC1" baselineScore="{ages}">
        <Attribute partialScore="-5" reasonCode="RC9">{_test("age", "lessThan", 25)}</Attribute>
        <Attribute partialScore="10">{_test("age", "lessThan", 40)}</Attribute>
        <Attribute partialScore="30"><True/></Attribute></Characteristic>
        <Characteristic name="h" reasonCode="RC2" baselineScore="{homes}">
        <Attribute partialScore="12.5">{_test("home", "equal", "own")}</Attribute>
        <Attribute partialScore="0"><True/></Attribute></Characteristic></Characteristics></Scorecard>""",
    )


def _pipeline(data_type, expression, operator="lessOrEqual"):
    return _document(
        '<DataField name="x" optype="continuous" dataType="double"/>'
        '<DataField name="y" optype="categorical" dataType="string"/>',
        f"""<TreeModel functionName="classification"><MiningSchema><MiningField name="x"/>
        <MiningField name="home"/><MiningField name="y" usageType="target"/></MiningSchema>
        <LocalTransformations><DerivedField name="d" optype="continuous" dataType="{data_type}">{expression}
        </DerivedField></LocalTransformations><Node><True/>
        <Node score="no">{_test("d", operator, 0.5)}</Node>
        <Node score="yes"><True/></Node></Node></TreeModel>""",
    )


_SCALED = (
    '<Apply function="/"><Apply function="-"><FieldRef field="x"/><Constant>40</Constant></Apply>'
    "<Constant>12</Constant></Apply>"
)
_CODED = (
    '<MapValues outputColumn="o" {}><FieldColumnPair field="home" column="i"/><InlineTable>'
    "<row><i>own</i><o>0</o></row><row><i>rent</i><o>1</o></row></InlineTable></MapValues>"
)
PIPELINES = {
    "scaled": _pipeline("float", _SCALED),
    "coded": _pipeline("double", _CODED.format("")),
    "coded with defaults": _pipeline("double", _CODED.format('defaultValue="-1" mapMissingTo="0"')),
    "one-hot": _pipeline("double", '<NormDiscrete field="home" value="own"/>'),
}
