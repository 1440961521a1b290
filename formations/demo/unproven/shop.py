def total(prices, coupon=0):
    return max(sum(prices) - coupon, 0)


def shipping(weight):
    return weight * 2
