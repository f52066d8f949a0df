package io.github.clickhouselock.sample;

import java.util.SplittableRandom;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * With {@code -Dsample=TEXT}, about half of the tests that have this run, and that text picks them. CI gives
 * the commit's hash, so that it keeps to its time and still meets every test within a few commits.
 */
public final class Sample implements ExecutionCondition {
    @Override
    public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
        String sample = System.getProperty("sample", "");
        String id = context.getUniqueId();
        boolean isOneTest = id.contains("[method:") || id.contains("[test-template-invocation:");
        return sample.isEmpty() || !isOneTest || new SplittableRandom((sample + id).hashCode()).nextBoolean()
                ? ConditionEvaluationResult.enabled("In the sample")
                : ConditionEvaluationResult.disabled("Not in the sample " + sample);
    }
}
