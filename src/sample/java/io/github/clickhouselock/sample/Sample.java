package io.github.clickhouselock.sample;

import java.util.SplittableRandom;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * With {@code -Dsample=TEXT}, a parameterized test runs its first case and about half of the others, which that text picks. CI gives
 * the commit's hash, so that it keeps to its time and still meets every case within a few commits.
 */
public final class Sample implements ExecutionCondition {
    @Override
    public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
        String sample = System.getProperty("sample", "");
        String id = context.getUniqueId();
        boolean isLaterCase = id.contains("test-template-invocation") && !id.endsWith("#1]");
        return sample.isEmpty() || !isLaterCase || new SplittableRandom((sample + id).hashCode()).nextBoolean()
                ? ConditionEvaluationResult.enabled("In the sample")
                : ConditionEvaluationResult.disabled("Not in the sample " + sample);
    }
}
