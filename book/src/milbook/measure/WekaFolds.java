import java.io.FileReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Arrays;
import weka.classifiers.Classifier;
import weka.core.Instances;
import weka.core.Utils;

/**
 * Trains and tests Weka's classifiers. Each fold has three arguments: a file of bags, how many of
 * its first bags are for training, and the classifier with its options. Prints one JSON array per
 * fold: the processor seconds of this thread alone, and each test bag's predicted class.
 */
public class WekaFolds {
    public static void main(String[] args) throws Exception {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        for (int i = 0; i < args.length; i += 3) {
            Instances bags;
            try (FileReader file = new FileReader(args[i])) {
                bags = new Instances(file);
            }
            bags.setClassIndex(bags.numAttributes() - 1);
            int nTrain = Integer.parseInt(args[i + 1]);
            Instances train = new Instances(bags, 0, nTrain);
            String[] words = Utils.splitOptions(args[i + 2]);
            Classifier model =
                Classifier.forName(words[0], Arrays.copyOfRange(words, 1, words.length));
            int[] predicted = new int[bags.numInstances() - nTrain];

            long start = clock.getCurrentThreadCpuTime();
            model.buildClassifier(train);
            for (int bag = 0; bag < predicted.length; bag++) {
                predicted[bag] = (int) model.classifyInstance(bags.instance(nTrain + bag));
            }
            double seconds = (clock.getCurrentThreadCpuTime() - start) / 1e9;
            System.out.println("[" + seconds + ", " + Arrays.toString(predicted) + "]");
        }
    }
}
