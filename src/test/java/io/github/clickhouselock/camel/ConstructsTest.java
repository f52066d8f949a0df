package io.github.clickhouselock.camel;

import static io.github.clickhouselock.support.Fixture.get;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.camel.Construct.Kind;
import io.github.clickhouselock.support.Slow;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.model.ProcessorDefinition;
import org.apache.camel.model.RouteDefinition;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Runs each {@link Construct} under each form of the lock to each ending, while a second client watches the lock. */
class ConstructsTest extends ForcedLossTest {
    /** A construct has six rows, so every fifth row meets each construct, and each form and ending in turn. */
    private static final int SAMPLE_STRIDE = 5;

    private enum Form {
        POLICY,
        PRODUCER
    }

    private enum Ending {
        NORMAL,
        FAILURE,
        LOSS
    }

    private record Start(String step, boolean locked, Boolean acquired) {
        static Start underLock(String step) {
            return new Start(step, true, true);
        }
    }

    @TestFactory
    Stream<DynamicTest> noGuardedStepStartsWhileTheLockIsFree() {
        return rows(row -> row % SAMPLE_STRIDE == 0);
    }

    @TestFactory
    @Slow
    Stream<DynamicTest> norDoesOneInTheRestOfTheMatrix() {
        return rows(row -> row % SAMPLE_STRIDE != 0);
    }

    private Stream<DynamicTest> rows(IntPredicate chosen) {
        List<DynamicTest> rows = new ArrayList<>();
        for (Construct construct : Stream.of(Construct.awaited(), Construct.abandoned(), Construct.detached())
                .flatMap(List::stream)
                .toList()) {
            for (Form form : Form.values()) {
                for (Ending ending : Ending.values()) {
                    Row row = new Row("row" + rows.size(), construct, form, ending);
                    rows.add(dynamicTest(construct.name() + ", " + form + ", " + ending, row::run));
                }
            }
        }
        return IntStream.range(0, rows.size()).filter(chosen).mapToObj(rows::get);
    }

    /**
     * An awaited call meets the ending between its own two steps. Any other call pauses there until its caller has met
     * the ending and left.
     */
    private final class Row {
        private final String name;
        private final Construct construct;
        private final Form form;
        private final Ending ending;
        private final List<Start> starts = new CopyOnWriteArrayList<>();
        private final List<Object> handledInCall = new CopyOnWriteArrayList<>();
        private final CountDownLatch callsUnderWay;
        private final CompletableFuture<Void> callerLeft = new CompletableFuture<>();
        private boolean endingMet;

        Row(String name, Construct construct, Form form, Ending ending) {
            this.name = name;
            this.construct = construct;
            this.form = form;
            this.ending = ending;
            callsUnderWay = new CountDownLatch(construct.width());
        }

        void run() throws Exception {
            routes(this::define);
            Exchange result;
            try {
                // A copy, because a circuit breaker writes a late call's result into the exchange that has left.
                result = get(sendAsync("direct:" + name)).copy();
                await().pollDelay(Duration.ZERO).until(() -> !rival.status(name).isLocked());
            } finally {
                callerLeft.complete(null);
            }
            await().pollDelay(Duration.ZERO)
                    .until(() -> context.getInflightRepository().size(name) == 0);
            checkResult(result);
            if (construct.kind() == Kind.AWAITED) {
                checkAwaitedSteps();
            } else {
                checkStepsLeftBehind();
            }
        }

        private void define(RouteBuilder r) {
            construct.handlers().accept(r);
            Construct.Work work = new Construct.Work(
                    "direct:work-" + name, "seda:" + name + "?pollTimeout=50", exchange -> awaitCalls());
            RouteDefinition route = r.from("direct:" + name);
            String lock = "clickhouse-lock:" + name;
            ProcessorDefinition<?> guarded =
                    form == Form.POLICY ? route.policy(new ClickHouseLockPolicy(lock)) : route.to(lock);
            construct.wrap().accept(guarded, work);
            boolean awaited = construct.kind() == Kind.AWAITED;
            if (!awaited) {
                guarded.process(this::meetEnding);
            }
            guarded.process(probe("rest"));

            RouteDefinition call = r.from(work.direct()).routeId(name);
            if (construct.kind() == Kind.DETACHED) {
                call.onException(LockLostException.class)
                        .handled(true)
                        .process(exchange -> handledInCall.add(exchange.getProperty(Exchange.EXCEPTION_CAUGHT)));
            }
            call.process(probe("first"))
                    .process(exchange -> {
                        callsUnderWay.countDown();
                        if (awaited) {
                            meetEnding(exchange);
                        } else {
                            // Deaf to the interrupt that some constructs send when they give up.
                            callerLeft.join();
                        }
                    })
                    .process(probe("second"));
            if (construct.name().contains("seda")) {
                r.from(work.seda()).to(work.direct());
            }
        }

        private Processor probe(String step) {
            return exchange -> starts.add(new Start(step, rival.status(name).isLocked(), acquired(exchange)));
        }

        private void awaitCalls() throws InterruptedException {
            assertThat(callsUnderWay.await(20, SECONDS)).as("the call began").isTrue();
        }

        private synchronized void meetEnding(Exchange exchange) throws Exception {
            awaitCalls();
            if (!endingMet) {
                endingMet = true;
                if (ending == Ending.LOSS) {
                    lose(name);
                } else if (ending == Ending.FAILURE) {
                    fail(exchange);
                }
            }
        }

        private void checkResult(Exchange result) {
            if (ending == Ending.LOSS) {
                assertThat(result.getException()).isInstanceOf(LockLostException.class);
                assertThat(acquired(result)).as("the header after a loss").isFalse();
            } else if (ending == Ending.FAILURE && !construct.absorbsFailure()) {
                assertThat(result.getException(IOException.class)).hasMessage("the step failed");
            } else {
                assertThat(result.getException()).isNull();
            }
        }

        private void checkAwaitedSteps() {
            if (ending == Ending.LOSS) {
                assertThat(starts).isEqualTo(Collections.nCopies(construct.width(), Start.underLock("first")));
            } else if (ending == Ending.FAILURE) {
                assertThat(starts).isNotEmpty().allMatch(start -> start.equals(Start.underLock(start.step())));
            } else {
                assertThat(starts)
                        .containsOnly(Start.underLock("first"), Start.underLock("second"), Start.underLock("rest"));
            }
        }

        private void checkStepsLeftBehind() {
            List<Start> expected = new ArrayList<>(List.of(Start.underLock("first")));
            if (ending == Ending.NORMAL) {
                expected.add(Start.underLock("rest"));
            }
            if (construct.kind() == Kind.DETACHED && ending == Ending.LOSS) {
                assertThat(handledInCall).singleElement().isInstanceOf(LockLostException.class);
            } else if (construct.kind() == Kind.DETACHED) {
                expected.add(new Start("second", false, false));
            }
            assertThat(starts).isEqualTo(expected);
        }
    }
}
