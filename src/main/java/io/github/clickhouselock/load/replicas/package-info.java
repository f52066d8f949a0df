/** Not API. Commits and publishes a load into replicated tables, so that any replica can finish it. */
@NullMarked
package io.github.clickhouselock.load.replicas;

import org.jspecify.annotations.NullMarked;
