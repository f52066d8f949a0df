package io.github.clickhouselock.support;

import io.github.clickhouselock.sample.Sample;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;

/** Starts ClickHouse's server program, and so runs only under {@code mvn -Pcluster}. */
@ExtendWith(Sample.class)
@Tag("cluster")
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
public @interface NeedsReplicas {}
