import com.alibaba.alink.operator.batch.BatchOperator;
import com.alibaba.alink.operator.batch.recommendation.SwingTrainBatchOp;
import com.alibaba.alink.operator.batch.sink.AkSinkBatchOp;
import com.alibaba.alink.operator.batch.sink.CsvSinkBatchOp;
import com.alibaba.alink.operator.batch.source.AkSourceBatchOp;
import com.alibaba.alink.operator.batch.source.CsvSourceBatchOp;

/** SwingOnAlink FROM TO default|exact trains on a CSV log; FROM TO dump turns the model into text. */
public class SwingOnAlink {
    public static void main(String[] args) throws Exception {
        String from = args[0], to = args[1], mode = args[2];
        if (mode.equals("dump")) {
            BatchOperator.setParallelism(1);
            new CsvSinkBatchOp().setFilePath(to).linkFrom(new AkSourceBatchOp().setFilePath(from));
        } else {
            BatchOperator.setParallelism(Runtime.getRuntime().availableProcessors());
            BatchOperator<?> log =
                new CsvSourceBatchOp().setFilePath(from).setSchemaStr("user_id long, item_id long");
            new AkSinkBatchOp().setFilePath(to).linkFrom(swing(mode).linkFrom(log));
        }
        BatchOperator.execute();
        System.exit(0);
    }

    private static SwingTrainBatchOp swing(String mode) {
        SwingTrainBatchOp op = new SwingTrainBatchOp().setUserCol("user_id").setItemCol("item_id");
        int noLimit = 1_000_000;
        return mode.equals("default")
            ? op
            : op.setMinUserItems(1).setMaxUserItems(noLimit).setMaxItemNumber(noLimit);
    }
}
