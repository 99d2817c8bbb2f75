from cfrec_spark.cli.main import main

main()
