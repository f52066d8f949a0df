package io.github.clickhouselock.load.client;

import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.stage.LoadOptions;
import io.github.clickhouselock.load.stage.Member;
import io.github.clickhouselock.load.stage.Source;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A body that waits to be appended, and its outcome, which is empty if it was skipped. */
public record Append(Member member, CompletableFuture<Optional<Tally>> outcome) {
    public Append(LoadOptions options, Source body) {
        this(new Member(options, body), new CompletableFuture<>());
    }
}
