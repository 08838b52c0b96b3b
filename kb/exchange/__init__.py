"""Rules out to SQL, Spark, PMML and DMN, and in from other tools. What would change is refused."""
